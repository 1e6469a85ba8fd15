"""Frozen dataclasses that are pytrees."""

import copy
import dataclasses
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self, dataclass_transform

import jax


def static(**options: Any) -> Any:
    """Declare a field that sets a shape or a mode: changing it recompiles."""
    return dataclasses.field(metadata={"static": True}, **options)


def internal(value: Any = None, *, is_static: bool = False, init: Literal[False] = False) -> Any:
    """Declare a field that is no argument: a subclass fixes it, or the constructor derives it."""
    options: Any = {"init": init, "repr": False, "metadata": {"static": is_static}}
    return dataclasses.field(default_factory=lambda: value, **options)


@dataclass_transform(frozen_default=True, field_specifiers=(static, internal, dataclasses.field))
class Struct:
    """Subclasses are frozen dataclasses and pytrees; fields are leaves unless `static`.

    JAX rebuilds a struct without calling its constructor, so `__post_init__` only ever
    validates what a person passed.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True, eq=False, init="__init__" not in vars(cls))(cls)
        _register(cls)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed, validated like a new instance."""
        if not self.__dataclass_params__.init:  # type: ignore[attr-defined]
            raise TypeError(f"{type(self).__name__} has no `replace`. Construct a new one.")
        return dataclasses.replace(self, **changes)

    def altered(self, **changes: Any) -> Self:
        """`replace` without the constructor, for values that need no checks or derived fields."""
        struct = copy.copy(self)
        struct._set(**changes)
        return struct

    def resolved(self, name: str) -> Any:
        """The part in effect for a field; override it where None stands for a default part."""
        return getattr(self, name)

    def _set(self, **fields: Any) -> None:
        """Store normalised fields. For constructors only."""
        vars(self).update(fields)


def _register(cls: type[Struct]) -> None:
    # `register_dataclass` gives classes with equal fields equal treedefs, so one jitted
    # function can run the wrong class's method. This registration keeps the class in the treedef.
    fields = dataclasses.fields(cls)
    statics = tuple(field.name for field in fields if field.metadata.get("static"))
    dynamics = tuple(field.name for field in fields if field.name not in statics)
    keys = tuple(map(jax.tree_util.GetAttrKey, dynamics))

    def flatten(struct: Struct) -> tuple[list[Any], tuple[Any, ...]]:
        values = vars(struct)
        return [values[name] for name in dynamics], tuple([values[name] for name in statics])

    def flatten_with_keys(struct: Struct) -> tuple[list[Any], tuple[Any, ...]]:
        children, constants = flatten(struct)
        return list(zip(keys, children, strict=True)), constants

    def unflatten(constants: tuple[Any, ...], children: Iterable[Any]) -> Struct:
        struct = object.__new__(cls)
        vars(struct).update(zip(statics + dynamics, (*constants, *children), strict=True))
        return struct

    jax.tree_util.register_pytree_with_keys(cls, flatten_with_keys, unflatten, flatten)

"""Rows of results, to read in a terminal or a notebook, or to take further in pandas."""

import html
from collections.abc import Mapping, Sequence
from typing import Any


class Table(str):
    """A string of aligned columns. `rows` holds the unrounded values."""

    rows: list[dict[str, Any]]

    @staticmethod
    def of(rows: Sequence[Mapping[str, Any]]) -> "Table":
        lines = _cells(rows)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = Table("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
        table.rows = [dict(row) for row in rows]
        return table

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.rows)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        head, *body = _cells(self.rows)
        # These classes stop notebooks from reading dollar signs in labels as mathematics.
        start = '<table class="tex2jax_ignore mathjax_ignore">'
        lines = "".join(row("td", cells) for cells in body)
        return f"{start}<thead>{row('th', head)}</thead><tbody>{lines}</tbody></table>"


def _cells(rows: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([text(row.get(name, "")) for name in names] for row in rows)]


def text(value: Any) -> str:
    """A value on one line."""
    return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).splitlines())

"""One run, a batch at a time. Every driver is a loop around these steps."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import random
from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.control import count_dtype, materialize, select
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status, first_status
from evojax_core.core.struct import Struct, static
from evojax_core.running.evaluation import evaluate, fitness_dtype
from evojax_core.running.result import Result
from evojax_core.running.stopping import Moment
from evojax_core.running.task import Task
from evojax_core.wrappers.monitored import Monitored, MonitoredState


class Run(Struct):
    """A run in progress. `memories` belong to its stopping rules."""

    step: Array
    state: MonitoredState
    best_fitness: Array
    best_genome: Array
    hitting_time: Array
    status: Array
    memories: tuple[Any, ...]

    def result(self, best_x: Any) -> Result:
        return Result(
            best_x=best_x,
            best_fitness=self.best_fitness,
            evaluations=self.state.evaluations,
            failures=self.state.failures,
            status=self.status,
            hit=self.status == int(Status.TARGET),
            hitting_time=self.hitting_time,
            state=self.state.inner,
            logs=self.state.logs,
        )


class Course(Struct):
    """What stays the same throughout one run. `shares` devices evaluate each batch together."""

    algorithm: Monitored
    task: Task
    key: random.RunKey
    shares: int = static()

    @staticmethod
    def of(
        algorithm: Algorithm[Any], task: Task, run_key: random.RunKey, shares: int = 1
    ) -> "Course":
        problem, dtype = task.problem, fitness_dtype(task.problem, algorithm.space)
        if task.target is not None and jnp.issubdtype(dtype, jnp.floating):
            # A float32 fitness that prints as the target has reached it.
            rounded = task.target.value.astype(jnp.promote_types(dtype, jnp.float32))
            task = task.replace(target=Cost.of(rounded))
        goal = problem.optimum if task.target is None else task.target
        monitored = Monitored(algorithm, task.monitors, target=goal, maximize=problem.maximize)
        return Course(monitored, task, run_key, shares)

    @jax.jit
    def start(self) -> Run:
        space, zero = self.algorithm.space, jnp.zeros((), count_dtype())
        step = zero.astype(jax.dtypes.canonicalize_dtype(jnp.uint64))
        return Run(
            step=step,
            state=self.algorithm.init(random.streams(random.at_step(self.key, step), 2)[0]),
            best_fitness=jnp.zeros((), fitness_dtype(self.task.problem, space)),
            best_genome=space.placeholder(),
            hitting_time=zero,
            status=jnp.int32(Status.RUNNING),
            memories=tuple(rule.init() for rule in self.task.rules),
        )

    def keys(self, run: Run) -> list[Array]:
        """For the next batch's `ask`, evaluation and `tell`."""
        return random.streams(random.streams(random.at_step(self.key, run.step), 2)[1], 3)

    def propose(self, run: Run) -> Batch:
        """The next batch, cut to the budget. A run that has ended has no active row."""
        batch = self.algorithm.ask(self.keys(run)[0], run.state)
        affordable = _numbers(batch) <= self.task.budget - run.state.evaluations
        return batch.replace(active=(run.status == Status.RUNNING) & affordable)

    @jax.jit
    def advance(self, run: Run) -> Run:
        batch, key = self.propose(run), self.keys(run)[1]
        fitness = evaluate(self.task.problem, self.algorithm, key, run.state, batch, self.shares)
        return self.absorb(run, batch, materialize(fitness))

    def absorb(self, run: Run, batch: Batch, fitness: Array) -> Run:
        """The run after `batch`. One with no active row changes nothing."""
        algorithm, task, spent = self.algorithm, self.task, run.state.evaluations
        costs = Cost.of(fitness, task.problem.maximize)
        state = algorithm.tell(self.keys(run)[2], run.state, batch, costs)
        told = state.evaluations > spent

        costs = algorithm.read(batch, costs)
        cost, row = costs.best()
        leader = fitness[row], algorithm.rows(run.state, batch, row, 1)[0]
        record = Cost.of(run.best_fitness, task.problem.maximize)
        best = select((cost < record) | (spent == 0), leader, (run.best_fitness, run.best_genome))

        hit, hitting_time = jnp.bool(False), state.evaluations
        if task.target is not None:
            hit = (cost <= task.target) & ~cost.unbounded
            first = spent + _numbers(batch)[jnp.argmax(costs <= task.target)]
            hitting_time = jnp.where(hit, first, hitting_time)
        after = Run(run.step + told, state, *best, hitting_time, run.status, run.memories)

        memories, asked = self._consult_rules(after, batch)
        exhausted = state.evaluations >= task.budget
        endings = {
            Status.UNBOUNDED: cost.unbounded,
            Status.TARGET: hit,
            Status.ALL_FAILED: (exhausted | (asked != 0)) & (state.failures == state.evaluations),
            Status.BUDGET: exhausted,
        }
        status = first_status(endings, jnp.where(asked != 0, asked, algorithm.status(state)))
        hitting_time, status, memories = select(
            told, (hitting_time, status, memories), (run.hitting_time, run.status, run.memories)
        )
        return after.replace(hitting_time=hitting_time, status=status, memories=memories)

    def _consult_rules(self, run: Run, batch: Batch) -> tuple[tuple[Any, ...], Array]:
        """The rules' new memories, and the status of the first that fired."""
        memories, status = list(run.memories), jnp.int32(Status.RUNNING)
        for position, rule in reversed(list(enumerate(self.task.rules))):
            now = Moment(
                self.algorithm.algorithm,
                self.algorithm.inner_batch(batch),
                run.result(self.algorithm.space.decode(run.best_genome)),
                Cost.of(run.best_fitness, self.task.problem.maximize),
                run.step,
            )
            memories[position], fired = rule.update(memories[position], now)
            status = first_status({rule.status: fired}, status)
        return tuple(memories), status


def _numbers(batch: Batch) -> Array:
    """The 1-based position of each active row among the active rows."""
    return jnp.cumsum(batch.active, dtype=jnp.int32)

"""One run, a batch at a time. Every driver is a loop around these steps."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import random
from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.control import count_dtype, materialize, select
from evojax_core.core.cost import Cost
from evojax_core.core.monitor import Truth
from evojax_core.core.problem import Problem, WithStatistics
from evojax_core.core.status import Status, first_status
from evojax_core.core.struct import Struct
from evojax_core.running.evaluation import evaluate, fitness_dtype
from evojax_core.running.result import Result
from evojax_core.running.stopping import Moment
from evojax_core.running.task import Task
from evojax_core.running.tie_breaking import break_ties
from evojax_core.wrappers.monitored import Monitored, MonitoredState


class Run(Struct):
    """A run in progress. `memories` belong to its rules, and the last three to its problem."""

    step: Array
    state: MonitoredState
    best_fitness: Array
    best_genome: Array
    hitting_time: Array
    status: Array
    memories: tuple[Any, ...]
    environment: Any
    statistics: Any = None
    best_statistics: Any = None

    def result(self, best_x: Any) -> Result:
        if self.best_statistics is not None:
            best_x = WithStatistics(best_x, self.best_statistics)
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
            statistics=self.statistics,
        )


class Course(Struct):
    """What stays the same throughout one run."""

    algorithm: Monitored
    task: Task
    key: random.RunKey

    @staticmethod
    def of(algorithm: Algorithm[Any], task: Task, run_key: random.RunKey) -> "Course":
        problem, dtype = task.problem, fitness_dtype(task.problem.noiseless, algorithm.space)
        if task.target is not None and jnp.issubdtype(dtype, jnp.floating):
            # A float32 fitness that prints as the target has reached it.
            rounded = task.target.value.astype(jnp.promote_types(dtype, jnp.float32))
            task = task.replace(target=Cost.of(rounded))
        goal = problem.optimum if task.target is None else task.target
        monitored = Monitored(algorithm, task.monitors, target=goal, maximize=problem.maximize)
        return Course(monitored, task, run_key)

    @jax.jit
    def start(self) -> Run:
        space, zero = self.algorithm.space, jnp.zeros((), count_dtype())
        step = zero.astype(jax.dtypes.canonicalize_dtype(jnp.uint64))
        return Run(
            step=step,
            state=self.algorithm.init(random.streams(random.at_step(self.key, step), 2)[0]),
            best_fitness=jnp.zeros((), fitness_dtype(self.task.problem.noiseless, space)),
            best_genome=space.placeholder(),
            hitting_time=zero,
            status=jnp.int32(Status.RUNNING),
            memories=tuple(rule.init() for rule in self.task.rules),
            environment=self.task.problem.environment(space),
            statistics=self.task.problem.statistics,
            best_statistics=self.task.problem.statistics,
        )

    def keys(self, run: Run) -> list[Array]:
        """For the next batch's `ask`, evaluation and `tell`, and the problem's change."""
        return random.streams(random.streams(random.at_step(self.key, run.step), 2)[1], 4)

    def propose(self, run: Run) -> Batch:
        """The next batch, cut to the budget. A run that has ended has no active row."""
        batch = self.algorithm.ask(self.keys(run)[0], run.state)
        affordable = _numbers(batch) <= self.task.budget - run.state.evaluations
        return batch.replace(active=(run.status == Status.RUNNING) & affordable)

    @jax.jit
    def advance(self, run: Run) -> Run:
        batch, key = self.propose(run), self.keys(run)[1]
        problem = self.task.problem.at(run.environment).using(run.statistics)

        def measure(problem: Problem) -> tuple[Array, Any]:
            fitness, statistics = evaluate(problem, self.algorithm, key, run.state, batch)
            return materialize(fitness), statistics

        seen, statistics = measure(problem)
        fitness = measure(problem.noiseless)[0] if self._noisy else seen
        return self.absorb(run, batch, seen, fitness, statistics)

    @property
    def _noisy(self) -> bool:
        return self.task.problem.noiseless is not self.task.problem

    def absorb(
        self, run: Run, batch: Batch, seen: Array, fitness: Array, statistics: Any = None
    ) -> Run:
        """The run after `batch`. One with no active row changes nothing.

        The algorithm learns what was `seen`, and the run is judged by the true `fitness`.
        """
        algorithm, task, spent = self.algorithm, self.task, run.state.evaluations
        problem, (_, _, key, change_key) = task.problem, self.keys(run)
        costs = algorithm.read(batch, Cost.of(fitness, problem.maximize))
        learned = algorithm.read(batch, Cost.of(seen, problem.maximize)) if self._noisy else costs
        state, ranked, record = run.state, costs, Cost.of(run.best_fitness, problem.maximize)
        is_open = algorithm.midway(state)  # only then can a run have gone on after a hit
        was_hit = is_open is not False and is_open & self._reaches(record)
        if problem.lexicographic:
            rivals = (batch, costs), (run.best_genome, record)
            state, learned, record = break_ties(problem, algorithm, change_key, state, *rivals)
            ranked = learned

        cost, row = ranked.best()
        best_fitness, best_genome, best_statistics = select(
            (cost < record) | (spent == 0),
            (fitness[row], algorithm.rows(run.state, batch, row, 1)[0], run.statistics),
            (run.best_fitness, run.best_genome, run.best_statistics),
        )
        hit = was_hit | self._reaches(costs[row] if problem.lexicographic else cost)

        changed = problem.changed(change_key, algorithm.space, run.environment)
        changed = select(hit, run.environment, changed)
        now = problem.at(run.environment).using(run.statistics).noiseless
        later = problem.at(changed).using(statistics).noiseless
        truth = Truth(costs, now, later, reliable=not self._noisy and changed is None)
        state = algorithm.observe(key, state, batch, learned, truth)
        told = state.evaluations > spent
        # A run ends only between generations, or its last step would be missing from the drift.
        pauses = jnp.logical_not(algorithm.midway(state))

        first = spent + _numbers(batch)[jnp.argmax(self._reaches(costs))]
        hitting_time = jnp.where(
            hit, jnp.where(was_hit, run.hitting_time, first), state.evaluations
        )
        environment = select(told & pauses & algorithm.started(state), changed, run.environment)
        after = run.replace(
            step=run.step + told,
            state=state,
            best_fitness=best_fitness,
            best_genome=best_genome,
            hitting_time=hitting_time,
            environment=environment,
            statistics=statistics,
            best_statistics=best_statistics,
        )

        memories, asked = self._consult_rules(after, batch)
        memories, asked = select(pauses, (memories, asked), (run.memories, jnp.int32(0)))
        exhausted = state.evaluations >= task.budget
        endings = {
            Status.UNBOUNDED: cost.unbounded,
            Status.TARGET: hit & (pauses | exhausted),
            Status.ALL_FAILED: (exhausted | (asked != 0)) & (state.failures == state.evaluations),
            Status.BUDGET: exhausted,
        }
        status = first_status(endings, jnp.where(asked != 0, asked, algorithm.status(state)))
        hitting_time, status, memories = select(
            told, (hitting_time, status, memories), (run.hitting_time, run.status, run.memories)
        )
        return after.replace(hitting_time=hitting_time, status=status, memories=memories)

    def _reaches(self, costs: Cost) -> Array:
        if self.task.target is None:
            return jnp.zeros(costs.value.shape, bool)
        return (costs <= self.task.target) & ~costs.unbounded

    def _consult_rules(self, run: Run, batch: Batch) -> tuple[tuple[Any, ...], Array]:
        """The rules' new memories, and the status of the first that fired."""
        memories, status = list(run.memories), jnp.int32(Status.RUNNING)
        for position, rule in reversed(list(enumerate(self.task.rules))):
            now = Moment(
                self.algorithm.algorithm,
                self.algorithm.inner_batch(batch),
                run.result(self.algorithm.space.decode(run.best_genome)),
                Cost.of(run.best_fitness, self.task.problem.maximize),
            )
            memories[position], fired = rule.update(memories[position], now)
            status = first_status({rule.status: fired}, status)
        return tuple(memories), status


def _numbers(batch: Batch) -> Array:
    """The 1-based position of each active row among the active rows."""
    return jnp.cumsum(batch.active, dtype=jnp.int32)

"""A bad argument is refused at once, with a message that names it."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import key

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems

REAL, BITS = ec.Real(jnp.zeros(3)), ec.Bits(8)
CMA, EA = ec.CMAES(REAL), ec.OnePlusOne(BITS)


def run(algorithm=CMA, problem=jnp.sum, key=0, budget=10, **options):
    return ec.run(algorithm, problem, key, budget=budget, **options)


def study(algorithm=CMA, runs=2, **options):
    return ec.study(algorithm, jnp.sum, 0, runs=runs, budget=10, **options)


CASES = {
    r"PosteriorNoise: .*steps of 16": lambda: problems.PosteriorNoise(problems.BinVal(27)),
    r"LearnedStrength needs fitness values": lambda: run(
        ec.OnePlusOne(ec.Bits(32), mutation=ops.LearnedStrength()), problems.BinVal(32)
    ),
    r"Integers: no whole number .* gene 1": lambda: ec.Integers([0, 0.2], [1, 0.8]),
    r"Integers: upper=inf": lambda: ec.Integers(0, np.inf, 3),
    r"KBit: k=9 .*to 8": lambda: ec.OnePlusOne(BITS, mutation=ops.KBit(9)),
    r"OnePlusOne: mutation=TwoRate.*even": lambda: ec.OnePlusOne(BITS, mutation=ops.TwoRate()),
    r"GA: mutation=SuccessBasedRate": lambda: ec.GA(BITS, mutation=ops.SuccessBasedRate()),
    r"OnePlusLambda: offspring=3 .*`control`": lambda: ec.OnePlusLambda(
        BITS, offspring=3, control=ops.OneFifthOffspring()
    ),
    r"MuCommaLambda: offspring=3 .*from 10": lambda: ec.MuCommaLambda(BITS, offspring=3),
    r"UMDA: parents=5 .*to 4": lambda: ec.UMDA(BITS, population=4, parents=5),
    r"SigCGA: history=100 .*power of two": lambda: ec.SigCGA(BITS, history=100),
    r"Reevaluated: .*no parents": lambda: ec.Reevaluated(ec.CompactGA(BITS)),
    r"Linear: .*lose the smallest": lambda: problems.Linear(2, [1e9, 0.5]),
    r"PosteriorNoise: problem=BinVal": lambda: problems.PosteriorNoise(problems.BinVal(40)),
    r"BinVal\(n=40\): no array": lambda: jax.vmap(problems.BinVal(40))(np.ones((2, 40))),
    r"run: a Host cannot be wrapped": lambda: run(EA, problems.PriorNoise(ec.Host(sum))),
    r"probe: `start` has shapes \[\(3,\)\]": lambda: ec.probe(
        EA, problems.OneMax(8), 0, [0, 1, 0], ec.Drift(levels=9)
    ),
    r"CMAES: sigma=0 .*\(0, inf\)": lambda: ec.CMAES(REAL, sigma=0),
    r"CMAES: at x\[1\], sigma is -1": lambda: ec.CMAES(REAL, sigma=[1, -1, 1]),
    r"CMAES: sigma=.*shape \(3,\)": lambda: ec.CMAES(REAL, sigma=[1, 1]),
    r"CMAES.*'sigmaa'": lambda: ec.CMAES(REAL, sigmaa=1),
    r"CMAES: space=.*Real\(x0\)": lambda: ec.CMAES(jnp.zeros(3)),
    r"CMAES: .*20000 dimensions.*OpenAIES": lambda: ec.CMAES(ec.Real(np.zeros(20_000))),
    r"DE: population=3 .*from 4": lambda: ec.DE(REAL, population=3),
    r"DE: population=5 .*from 6": lambda: ec.DE(REAL, population=5, strategy="rand/2/bin"),
    r"DE: strategy='best1bin'.*'best/1/bin'": lambda: ec.DE(REAL, strategy="best1bin"),
    r"DE: crossover_rate=1.5 .*\[0, 1\]": lambda: ec.DE(REAL, crossover_rate=1.5),
    r"DE: weight=\(0.5, 1\)": lambda: ec.DE(REAL, weight=(0.5, 1)),
    r"ES: replacement=Comma.*Plus": lambda: ec.ES(REAL, population=4, parents=5),
    r"ES: replacement='plus'.*operators.Plus\(\)": lambda: ec.ES(REAL, replacement="plus"),
    r"ES: mixing=9": lambda: ec.ES(REAL, parents=3, mixing=9),
    r"GA: mutation=BitFlip.*Real": lambda: ec.GA(REAL, mutation=ops.BitFlip()),
    r"GA: crossover=SBX.*Bits": lambda: ec.GA(BITS, crossover=ops.SBX()),
    r"GA: mutation=Polynomial.*finite": lambda: ec.GA(
        ec.Box(0, np.inf, start=1), mutation=ops.Polynomial()
    ),
    r"GA: mutation=0 .*BitFlip": lambda: ec.GA(BITS, mutation=0),
    r"GA: population=2.5": lambda: ec.GA(BITS, population=2.5),
    r"GA: sigma=1": lambda: ec.GA(BITS, sigma=1),
    r"OpenAIES: population=7 .*even": lambda: ec.OpenAIES(REAL, population=7),
    r"OpenAIES: learning_rate=0.1": lambda: ec.OpenAIES(
        REAL, optimizer=optax.adam(1), learning_rate=0.1
    ),
    r"OpenAIES: optimizer='adam'": lambda: ec.OpenAIES(REAL, optimizer="adam"),
    r"OnePlusOne: space=.*ES": lambda: ec.OnePlusOne(REAL),
    r"CompactGA: k=0": lambda: ec.CompactGA(BITS, k=0),
    r"BitFlip: rate=-0.1": lambda: ops.BitFlip(-0.1),
    r"Real: at x\['b'\]\[1\], x0 is nan": lambda: ec.Real({"a": 0.0, "b": [0, np.nan]}),
    r"Real: x0\['steps'\] has dtype int.*Product": lambda: ec.Real(
        {"steps": jnp.arange(2), "w": 1.0}
    ),
    r"Real: x0=\[\]": lambda: ec.Real([]),
    r"Box: at x\[1\], lower is 3.0 and upper is 2.0": lambda: ec.Box([0, 3], [1, 2]),
    r"Box: upper does not match.*\['b'\]": lambda: ec.Box({"a": 0, "b": 0}, {"a": 1}),
    r"Box: lower\['a'\]=.*shape \(3,\)": lambda: ec.Box({"a": [0, 0]}, 1, start={"a": np.zeros(3)}),
    r"Box: .*\[0.0, inf\]. Pass `start`": lambda: ec.Box(0, np.inf, 2),
    r"Box: at x\[0\], start is 2": lambda: ec.Box(0, 1, start=[2, 0]),
    r"Bits: n=0": lambda: ec.Bits(0),
    r"Batch: only `active`": lambda: CMA.ask(key(), CMA.init(key())).replace(x=0),
    r"run: budget=2147483648": lambda: run(budget=2**31),
    r"run: target=nan": lambda: run(target=np.nan),
    r"run: key=1.5": lambda: run(key=1.5),
    r"run: algorithm=": lambda: run(ec.CMAES),
    r"run: problem=.*Sphere\(10\)": lambda: run(problem=problems.Sphere),
    r"returned shape \(3,\), not \(\)": lambda: run(problem=jnp.sin),
    r"cannot trace.*Host": lambda: run(problem=np.linalg.norm),
    r"Box has no `replace`": lambda: ec.Box(0, 1).replace(upper=2),
    r"OneMax\(n=9\).*size 8": lambda: run(EA, problems.OneMax(9)),
    r"Sphere\(n=4\).*\(3,\)": lambda: run(problem=problems.Sphere(4)),
    r"monitors=.*a dict": lambda: run(monitors=[ec.Trace()]),
    r"Drift: FitnessGap needs a target": lambda: run(monitors={"d": ec.Drift(levels=3)}),
    r"Drift: levels=\[2, 1\]": lambda: ec.Drift(levels=[2, 1]),
    r"GeneticDrift: CMAES": lambda: run(monitors={"d": ec.GeneticDrift()}),
    r"OnePlusOne has no step size": lambda: run(EA, monitors={"t": ec.Trace("step_size")}),
    r"Trace: name='bets'": lambda: ec.Trace("bets"),
    r"study: runs=0": lambda: study(runs=0),
    r"CMAES has no 'popsize' to sweep.*'population'": lambda: study(sweep={"popsize": [4, 8]}),
    r"'sigma' of CMAES has no 'x'": lambda: study(sweep={"sigma.x": [4, 8]}),
    r"sweep\['sigma'\]=\{1, 2\}": lambda: study(sweep={"sigma": {1, 2}}),
    r"'algorithm' has a list of values twice": lambda: study([CMA], sweep={"algorithm": [CMA]}),
    r"study: keep=\['states'\]": lambda: study(keep=["states"]),
    r"study: chunk=0": lambda: study(chunk=0),
    r"study: devices=2": lambda: study(devices=2),
    r"study: split='rows'": lambda: study(split="rows"),
    r"study: stop=100": lambda: study(stop=100),
    r"study: checkpoint=True": lambda: study(checkpoint=True),
    r"study: runs times points": lambda: study(runs=2**30, sweep={"sigma": [1, 2]}),
    r"GB, over half of this machine's.*keep=": lambda: study(
        runs=2**30, monitors={"t": ec.Trace()}
    ),
    r"study: it cannot be under `jit`": lambda: jax.jit(study)(),
    r"pass a `budget`": lambda: ec.run(CMA, jnp.sum, 0),
    r"budget=2147483648 .*jax_enable_x64": lambda: ec.run(CMA, jnp.sum, 0, budget=2**31),
    r"stop: a function returned float32": lambda: study(stop=lambda run: run.best_fitness),
    r"a Host needs Python": lambda: jax.jit(lambda: ec.run(CMA, ec.Host(sum), 0, budget=9))(),
    r"some problems are a Host": lambda: study(sweep={"problem": [ec.Host(sum), jnp.sum]}),
    r"Host: executor=4": lambda: ec.Host(sum, executor=4),
    r"Plateau: generations=0": lambda: ec.stopping.Plateau(0),
    r"CMAES: sigma=-1": lambda: study(sweep={"sigma": [1, -1]}),
    r"study: sweep\['sigma'\]=0.1": lambda: study(sweep={"sigma": 0.1}),
}


@pytest.mark.parametrize("message", CASES)
def test_refusal(message):
    with pytest.raises((TypeError, ValueError), match=message):
        CASES[message]()

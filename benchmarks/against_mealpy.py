"""Our algorithms against mealpy's, on shifted standard functions at equal evaluations.

mealpy pins an old numpy, so it runs in its own environment:

    python -m venv /tmp/mealpy && /tmp/mealpy/bin/pip install mealpy==3.0.3
    python -m benchmarks.against_mealpy /tmp/mealpy/bin/python

That interpreter runs this same file, which is why fnd and pandas are imported inside functions.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

DIMENSIONS, POPULATION, EVALUATIONS, SEEDS = 10, 20, 1000, 20
RESULT = Path(__file__).parent / "results" / "against_mealpy.csv"

# mealpy's name and ours. Its DO is Dragonfly and its STO is Siberian Tiger; it has no HOA, BWO or BKA.
# LDW_PSO is the PSO with falling inertia, like ours. Satin Bowerbird is the first of QOSPO's three steps.
PAIRS = {
    "PSO.OriginalPSO": "PSO",
    "PSO.LDW_PSO": "PSO",
    "GWO.OriginalGWO": "GWO",
    "WOA.OriginalWOA": "WOA",
    "SBO.OriginalSBO": "QOSPO",
}

Function = Callable[[np.ndarray], float]


def sphere(z: np.ndarray) -> float:
    return z @ z


def rosenbrock(z: np.ndarray) -> float:
    y = z + 1
    return (100 * (y[1:] - y[:-1] ** 2) ** 2 + z[:-1] ** 2).sum()


def rastrigin(z: np.ndarray) -> float:
    return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum()


def ackley(z: np.ndarray) -> float:
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(z @ z / len(z))) - np.exp(np.cos(2 * np.pi * z).mean())


def griewank(z: np.ndarray) -> float:
    return 1 + z @ z / 4000 - np.cos(z / np.sqrt(np.arange(1, len(z) + 1))).prod()


BOUNDS = {sphere: 100, rosenbrock: 30, rastrigin: 5.12, ackley: 32, griewank: 600}  # each is 0 at z = 0


def solve_ours(name: str, function: Function, bound: float, seed: int) -> None:
    from fnd.optim import algorithms, minimize

    algorithm = algorithms.available()[name](POPULATION)
    minimize(function, [(-bound, bound)] * DIMENSIONS, algorithm, EVALUATIONS, seed)


def solve_mealpy(name: str, function: Function, bound: float, seed: int) -> None:
    import mealpy

    module, kind = name.split(".")
    bounds = mealpy.FloatVar(lb=[-bound] * DIMENSIONS, ub=[bound] * DIMENSIONS)
    optimizer = getattr(getattr(mealpy, module), kind)(EVALUATIONS // POPULATION - 1, POPULATION)
    optimizer.solve({"obj_func": function, "bounds": bounds, "minmax": "min", "log_to": None}, seed=seed)


def run(solve: Callable, name: str, function: Function, seed: int) -> tuple[float, float]:
    """The best value found, and the CPU microseconds per evaluation spent outside the function."""
    bound = BOUNDS[function]
    shift = np.random.default_rng([seed, 7]).uniform(-0.8 * bound, 0.8 * bound, DIMENSIONS)
    points = []

    def shifted(x: np.ndarray) -> float:
        points.append(x.copy())
        return float(function(x - shift))

    start = time.process_time()
    solve(name, shifted, bound, seed)
    middle = time.process_time()
    values = [shifted(x) for x in points[:]]  # again, to time the function alone
    overhead = (middle - start) - (time.process_time() - middle)
    return min(values[-EVALUATIONS:]), overhead / len(values) * 1e6  # mealpy first tries one point as a check


def measure(solve: Callable, name: str) -> dict[str, list[tuple[float, float]]]:
    return {f.__name__: [run(solve, name, f, seed) for seed in range(SEEDS)] for f in BOUNDS}


def compare(python: str) -> None:
    import pandas as pd
    from scipy.stats import wilcoxon

    rows = []
    for theirs, ours in PAIRS.items():
        command = [python, "-P", __file__, "--measure", theirs]
        their_runs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        for function, our_runs in measure(solve_ours, ours).items():
            (best, time_us), (their_best, their_us) = np.array(our_runs).T, np.array(their_runs[function]).T
            # Paired by seed, which fixes the shift. The values span orders of magnitude.
            gap = np.log(best + 1e-12) - np.log(their_best + 1e-12)
            p = wilcoxon(gap).pvalue
            rows.append(
                {
                    "algorithm": ours,
                    "mealpy": theirs,
                    "function": function,
                    "median_best": np.median(best),
                    "mealpy_median_best": np.median(their_best),
                    "p": p,
                    "verdict": "level" if p >= 0.05 else "better" if np.median(gap) < 0 else "worse",
                    "overhead_us": np.median(time_us),
                    "mealpy_overhead_us": np.median(their_us),
                    "overhead_ratio": np.median(time_us) / np.median(their_us),
                }
            )
    table = pd.DataFrame(rows)
    table.to_csv(RESULT, index=False, float_format="%.3g")
    print(table.to_string(index=False, float_format="%.3g"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    side = parser.add_mutually_exclusive_group(required=True)
    side.add_argument("python", nargs="?", help="a Python interpreter that has mealpy")
    side.add_argument("--measure", choices=PAIRS, help="run one of mealpy's algorithms and print JSON")
    args = parser.parse_args()
    if args.measure:
        json.dump(measure(solve_mealpy, args.measure), sys.stdout)
    else:
        compare(args.python)


if __name__ == "__main__":
    main()

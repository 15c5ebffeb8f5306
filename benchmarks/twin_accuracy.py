"""How far the twin's energy is from a run's, when it is given only that run's trace.

    python benchmarks/twin_accuracy.py

Each figure is the worst of five seeds, for the sum of the trucks and, in brackets, for any one truck.
"""

import numpy as np

import wakeline
from wakeline.analysis.twin.estimate import estimate
from wakeline.analysis.twin.fleet import Fleet
from wakeline.analysis.twin.rows import MEASURED, latest, sample_rows
from wakeline.scenarios.loading import examples

SEEDS = range(1, 6)
# The interval between samples, whether they give positions, the noise added to each speed in m/s,
# and whether the speed is rounded to whole km/h.
CASES = {
    "1 Hz": (1, True, 0, False),
    "10 Hz": (0.1, True, 0, False),
    "1 Hz, no positions": (1, False, 0, False),
    "1 Hz, noisy": (1, True, 0.05, False),
    "10 Hz, noisy": (0.1, True, 0.05, False),
    "1 Hz, whole km/h": (1, True, 0, True),
}


def errors_pct(
    name: str, seed: int, every_s: float, located: bool, noise_mps: float, rounded: bool
) -> tuple[float, float]:
    scenario = wakeline.load_scenario(name, {"seed": seed, "record_every_s": every_s})
    simulation = wakeline.simulate(scenario)
    samples = sample_rows(simulation.trace[list(MEASURED)])
    samples["located"] = located
    noise = np.random.default_rng(seed).normal(0, noise_mps, len(samples))
    samples["speed_mps"] += np.where(samples["speed_mps"] > 0.5, noise, 0)
    if rounded:
        samples["speed_mps"] = np.round(samples["speed_mps"] * 3.6) / 3.6
    last = latest(estimate(Fleet.of(scenario), samples[:0], samples), scenario.truck_count)
    twin_mj, run_mj = (
        last["energy_mj"][last["vehicle"].argsort()],
        simulation.vehicles["energy_mj"].to_numpy(),
    )
    return 100 * (twin_mj.sum() / run_mj.sum() - 1), 100 * max(twin_mj / run_mj - 1, key=abs)


def main() -> None:
    print(f"{'error in energy, %':20}" + "".join(f"{label:>20}" for label in CASES))
    for name in examples():
        cells = []
        for case in CASES.values():
            errors = zip(*(errors_pct(name, seed, *case) for seed in SEEDS), strict=True)
            cells.append("{:+z.2f} ({:+z.2f})".format(*(max(each, key=abs) for each in errors)))
        print(f"{name:20}" + "".join(f"{cell:>20}" for cell in cells))


if __name__ == "__main__":
    main()

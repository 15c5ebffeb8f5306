"""The energy against itself: the ledger, and the size of the step."""

import pandas as pd

import wakeline
from wakeline.scenarios.loading import examples

CONTROLLERS = ["acc", "cacc", "idm", "constant-gap", "path"]
PLATOONS = ["fuzhou-platoon", "highway-platoon"]


def step_changes_pct(example, controller):
    """The change of each truck's energy between steps of 0.02 and 0.1 s."""
    fine, coarse = (
        wakeline.simulate(
            wakeline.load_scenario(example, {"step_s": step_s, "platoons.0.controller": controller})
        )
        for step_s in (0.02, 0.1)
    )
    return 100 * (coarse.vehicles.energy_mj / fine.vehicles.energy_mj - 1).abs()


def ledger_error(simulation):
    """The worst gap between a truck's ledger and its energy, relative to the energy. NaN if a term is."""
    totals = simulation.vehicles
    terms = totals.filter(like="_mj").drop(columns="energy_mj").to_numpy()
    energy_mj = totals.energy_mj.to_numpy()
    # The floor is for a truck that never drove.
    return (abs(terms.sum(axis=1) - energy_mj) / (abs(energy_mj) + 1e-6)).max()


def measure():
    return {
        "ledger": max(ledger_error(wakeline.simulate(each)) for each in examples()),
        "controllers": CONTROLLERS,
        "changes": {
            each: pd.DataFrame({name: step_changes_pct(each, name) for name in CONTROLLERS})
            for each in PLATOONS
        },
    }

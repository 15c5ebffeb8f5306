"""The least time gap at which no disturbance grows down a platoon: simulated, and from the transfer function."""

from collections.abc import Callable

import numpy as np

import wakeline
from wakeline.scenarios.cycles.cycle import Cycle
from wakeline.sim.setup import prepare
from wakeline.sim.simulation import run_setup

LAG_S, KP, KD, ACC_RATE_HZ = 0.5, 0.2, 0.7, 0.2
# The leader's speed is a sum of small waves, each a whole number of times in PERIOD_S.
PERIOD_S, WAVES = 400, np.arange(2, 150, 3)
TOLERANCE = 1e-4


def theoretical_edge_s(controller: str, delay_s: float) -> float:
    s = 1j * np.geomspace(0.01, 20, 4000)

    def gain(h: float) -> float:
        plant = 1 / (s**2 * (LAG_S * s + 1))
        if controller == "acc":
            loop = plant * (s + ACC_RATE_HZ) / h
            return np.abs(loop / (1 + loop + plant * ACC_RATE_HZ * s)).max()
        loop = plant * (KP + KD * s)
        return np.abs((np.exp(-delay_s * s) + loop) / ((1 + h * s) * (1 + loop))).max()

    return _edge_s(gain)


def simulated_edge_s(controller: str, delay_s: float, step_s: float = 0.1) -> float:
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, len(WAVES))
    speed_mps = 15 + 0.005 * np.sin(
        2 * np.pi / PERIOD_S * np.outer(np.arange(2 * PERIOD_S + 1), WAVES) + phases
    ).sum(axis=1)

    def gain(h: float) -> float:
        content = {
            "cycle": {"constant_kmh": 54},
            "platoons": [
                {"vehicles": ["box-lorry"] * 3, "controller": {"type": controller, "time_gap_s": h}}
            ],
            "v2v": {"delay_s": delay_s, "rate_hz": 1 / step_s},
            "step_s": step_s,
            "record_every_s": step_s,
            "safety_filter": False,
        }
        trace = run_setup(
            prepare(wakeline.load_scenario(content), cycle=Cycle(speed_mps, 0 * speed_mps))
        ).trace
        settled = trace[(trace.time_s >= PERIOD_S - 10) & (trace.time_s < 2 * PERIOD_S - 10)]
        second, third = (
            np.abs(np.fft.rfft(settled[settled.vehicle == each].speed_mps))[WAVES] for each in (1, 2)
        )
        return (third / second).max()

    return _edge_s(gain)


def _edge_s(gain: Callable[[float], float]) -> float:
    unstable_s, stable_s = 0.2, 3.0
    while stable_s - unstable_s > 0.005:
        middle_s = (unstable_s + stable_s) / 2
        unstable_s, stable_s = (
            (middle_s, stable_s) if gain(middle_s) > 1 + TOLERANCE else (unstable_s, middle_s)
        )
    return stable_s


def measure():
    cases = ("cacc", 0.1), ("cacc", 0.2), ("cacc", 0.3), ("cacc", 0.5), ("acc", 0.1)
    rows = [(*case, theoretical_edge_s(*case), simulated_edge_s(*case)) for case in cases]
    return {"lag_s": LAG_S, "rows": rows, "apart_s": max(abs(row[2] - row[3]) for row in rows)}

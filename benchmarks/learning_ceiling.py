"""About how much any follower could save in town without seeing the future, by dynamic programming.

    python benchmarks/learning_ceiling.py

One box lorry follows another at 1 Hz. The leader is a Markov chain over speed and acceleration, counted from
training cycles. The follower has no lag, no limit on jerk, and knows the leader's coming second. Its best
law on a grid is then driven on seeds 0 to 19. It is an estimate and no proof: the grid is finite, and the
chain has no longer memory. About two CPU minutes.
"""

import numba
import numpy as np

import wakeline
from wakeline.scenarios.physics import BODY, air_pressure_pa, body_values, slope_forces_n, source_power_w
from wakeline.sim.envs.task import FIRST_TRAINING_SEED
from wakeline.sim.kernel.safety import LEASH_M, LEASH_S, MARGIN_M
from wakeline.surrogates.table import load_table

SEEDS, TRAINING_CYCLES, HORIZON_S = 20, 400, 70
# Points of the grid: the leader's speed and acceleration, the gap within its limits, and the relative speed.
SPEEDS, ACCELS, GAPS, RELATIVES = 23, 17, 31, 55
TOP_MPS, TOP_MPS2, TOP_RELATIVE_MPS = 25.0, 2.2, 9.0
FILTER_S, BRAKES_MPS2, PAST_LIMIT_J_PER_M = 0.6, 5.0, 2e5


def signed_squares(top, count):
    """Points that are dense near 0."""
    even = np.linspace(-1, 1, count)
    return top * even * np.abs(even)


@numba.njit(inline="always")
def cell(share, count):
    position = min(max(share, 0.0), 1 - 1e-9) * (count - 1)
    return int(position), position - int(position)


@numba.njit(inline="always")
def signed_cell(value, top, count):
    return cell((np.sign(value) * np.sqrt(abs(value) / top) + 1) / 2, count)


@numba.njit
def count_changes(cycles):
    """How often each acceleration follows each speed and last acceleration."""
    counts = np.zeros((SPEEDS, ACCELS, ACCELS))
    for speeds in cycles:
        for second in range(1, len(speeds) - 1):
            i, p = cell(np.sqrt(speeds[second] / TOP_MPS), SPEEDS)
            j, q = signed_cell(speeds[second] - speeds[second - 1], TOP_MPS2, ACCELS)
            k, r = signed_cell(speeds[second + 1] - speeds[second], TOP_MPS2, ACCELS)
            for x, y, z in np.ndindex(2, 2, 2):
                counts[i + x, j + y, k + z] += abs(1 - x - p) * abs(1 - y - q) * abs(1 - z - r)
    return counts


@numba.njit(inline="always")
def load_n(body, speed_mps, ratio):
    return slope_forces_n(body, 0.0)[0] + air_pressure_pa(speed_mps, 1.2, 0.0, 0.0) * body.cda_m2 * ratio


@numba.njit(inline="always")
def fuel_j(body, from_mps, to_mps, ratio):
    """One second's fuel, less the worth of the speed gained."""
    mean_mps = (from_mps + to_mps) / 2
    kinetic_j = body.inertia_kg * (to_mps - from_mps) * mean_mps
    used_j = source_power_w(body, kinetic_j + load_n(body, mean_mps, ratio) * mean_mps, mean_mps)[0]
    return used_j - kinetic_j * body.source_per_shaft * body.shaft_per_wheel


@numba.njit(inline="always")
def gap_limits_m(speed_mps, leader_mps):
    """The safety filter's gap and the leash's."""
    most_m = LEASH_M + LEASH_S * speed_mps
    least_m = MARGIN_M + max(FILTER_S * speed_mps + (speed_mps**2 - leader_mps**2) / (2 * BRAKES_MPS2), 0)
    return min(least_m, most_m - 1), most_m


@numba.njit(fastmath=True)
def best_move(future_j, body, ratios, j_per_m, moves_mps2, leader_mps, leader_mps2, gap_m, speed_mps):
    """The least cost from here on, and the speed, gap and fuel of the second that gives it."""
    leader_next_mps, ratio = max(leader_mps + leader_mps2, 0.0), ratios[int(4 * gap_m + 0.5)]
    i, p = cell(np.sqrt(leader_next_mps / TOP_MPS), SPEEDS)
    j, q = signed_cell(leader_mps2, TOP_MPS2, ACCELS)
    resisting_n = load_n(body, speed_mps, ratio)
    coast_n = (body.min_shaft_w - body.auxiliary_w) * body.shaft_per_wheel / max(speed_mps, 5.0) - resisting_n
    most_n = min(body.max_traction_n, body.max_wheel_w / max(speed_mps, 1.0)) - resisting_n
    best = (1e18, 0.0, 0.0, 0.0)
    for move in range(-2, len(moves_mps2)):
        move_mps2 = moves_mps2[move] if move >= 0 else (leader_mps2, coast_n / body.inertia_kg)[move + 2]
        next_mps = max(speed_mps + min(move_mps2, most_n / body.inertia_kg), 0.0)
        next_m = gap_m + (leader_mps + leader_next_mps - speed_mps - next_mps) / 2
        least_m, most_m = gap_limits_m(next_mps, leader_next_mps)
        used_j = fuel_j(body, speed_mps, next_mps, ratio) + j_per_m * (next_m - gap_m)
        cost_j = used_j + PAST_LIMIT_J_PER_M * max(least_m - next_m, next_m - most_m, 0.0)
        k, r = cell(max((next_m - least_m) / (most_m - least_m), 0.0) ** (2 / 3), GAPS)
        n, s = signed_cell(next_mps - leader_next_mps, TOP_RELATIVE_MPS, RELATIVES)
        for x in range(2):
            for y in range(2):
                face = future_j[i + x, j + y]
                near_j = (1 - s) * face[k, n] + s * face[k, n + 1]
                far_j = (1 - s) * face[k + 1, n] + s * face[k + 1, n + 1]
                cost_j += abs(1 - x - p) * abs(1 - y - q) * ((1 - r) * near_j + r * far_j)
        if cost_j < best[0]:
            best = (cost_j, next_mps, next_m, used_j)
    return best


@numba.njit
def one_second_earlier(future_j, body, ratios, j_per_m, moves_mps2, accels_mps2, relatives_mps):
    costs_j = np.empty_like(future_j)
    for i, j, k, n in np.ndindex(future_j.shape):
        leader_mps = TOP_MPS * (i / (SPEEDS - 1)) ** 2
        speed_mps = max(leader_mps + relatives_mps[n], 0.0)
        least_m, most_m = gap_limits_m(speed_mps, leader_mps)
        state = leader_mps, accels_mps2[j], least_m + (most_m - least_m) * (k / (GAPS - 1)) ** 1.5, speed_mps
        costs_j[i, j, k, n] = best_move(future_j, body, ratios, j_per_m, moves_mps2, *state)[0]
    return costs_j


@numba.njit
def following_j(future_j, body, ratios, j_per_m, moves_mps2, speeds):
    gap_m, speed_mps, total_j = 3.0, 0.0, 0.0
    for second in range(len(speeds) - 1):
        state = speeds[second], speeds[second + 1] - speeds[second], gap_m, speed_mps
        _, speed_mps, gap_m, used_j = best_move(future_j, body, ratios, j_per_m, moves_mps2, *state)
        total_j += used_j
    return total_j


@numba.njit
def alone_j(body, cycles):
    return sum([fuel_j(body, each[k], each[k + 1], 1.0) for each in cycles for k in range(len(each) - 1)])


def main() -> None:
    scenario = wakeline.load_scenario("fuzhou-platoon", {"platoons.0.vehicles": ["box-lorry"] * 2})
    values, table = body_values(scenario.trucks[1]), load_table("box-lorry")
    body = np.rec.array([tuple(values[name] for name in BODY.names)], np.dtype(BODY.descr, align=True))[0]
    ratios = np.array([table.predict([gap_m]).drag_ratio[1] for gap_m in np.arange(0, 200, 0.25)])
    training, unseen = (
        np.array([scenario.cycle.load(seed).speed_mps for seed in seeds])
        for seeds in (range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + TRAINING_CYCLES), range(SEEDS))
    )
    chances = count_changes(training) + 1e-6 * (np.arange(ACCELS) == ACCELS // 2)
    chances /= chances.sum(axis=2, keepdims=True)
    terms = body, ratios, alone_j(body, training) / training.sum()
    moves_mps2 = np.append(signed_squares(2, 21), [-3, -4.5])
    grid = signed_squares(TOP_MPS2, ACCELS), signed_squares(TOP_RELATIVE_MPS, RELATIVES)
    future_j = np.zeros((SPEEDS, ACCELS, GAPS, RELATIVES))
    for second in range(HORIZON_S):
        print(f"\rLooking {second + 1} s ahead of {HORIZON_S}", end="", flush=True)
        costs_j = one_second_earlier(future_j, *terms, moves_mps2, *grid)
        future_j = (chances @ costs_j.reshape(SPEEDS, ACCELS, -1)).reshape(costs_j.shape)
    used_j = sum(following_j(future_j, *terms, signed_squares(3, 81), speeds) for speeds in unseen)
    compared = wakeline.compare(scenario, "tuned,eco-city,optimum", SEEDS).summary["controllers"]
    savings = {each["name"]: each["follower_saving_pct"] for each in compared}
    savings["best without foresight"] = 100 * (1 - used_j / alone_j(body, unseen))
    for name, saving_pct in savings.items():
        print(f"\n{name:24}{saving_pct:5.1f} %, {saving_pct / savings['tuned']:.2f} times tuned", end="")
    print()


if __name__ == "__main__":
    main()

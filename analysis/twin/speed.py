"""The speed that is costed, from the speed that is reported. docs/twin.md states the rules.

Fuel stops at zero, so what the brakes take is never given back. Noise in a speed would thus be costed as
hard driving, and a straight line between two samples would hide the braking that happened between them.
"""

import math

from ...common.arrays import Record
from ...common.jit import inlined

_NOISE_LEFT_MPS2, _NOISE_MEMORY_S = 0.03, 30.0
# One sharp manoeuvre counts as no more noise than this.
_MOST_SURPRISE_M2PS2 = 0.02
_LONGEST_LAG_S = 1.0
# Tachographs and OBD round the speed, to whole km/h or mph. A coarser unit needs a longer lag.
_WHOLE_UNITS_MPS, _LAG_S_PER_MPS = (0.44704, 1 / 3.6), 2.5


@inlined
def start_speed(row: Record) -> None:
    row.eased_mps = row.costed_mps = row.speed_mps
    row.step_s = row.accel_mps2 = row.bend_mps = row.noise_m2ps2 = 0.0


@inlined
def filter_speed(row: Record, earlier: Record) -> None:
    """Two first-order stages, just slow enough for the noise of the recent past."""
    row.step_s = step_s = row.time_s - earlier.time_s
    row.accel_mps2 = (row.speed_mps - earlier.speed_mps) / step_s
    # The second difference, which uneven steps do not inflate.
    row.bend_mps = (row.accel_mps2 - earlier.accel_mps2) * min(step_s, earlier.step_s)
    # Driving bends the same way for a while. White noise alternates: the product is -4 times its variance.
    surprise = min(max(-row.bend_mps * earlier.bend_mps / 4, -_MOST_SURPRISE_M2PS2), _MOST_SURPRISE_M2PS2)
    row.noise_m2ps2 = earlier.noise_m2ps2 + (surprise - earlier.noise_m2ps2) * min(
        step_s / _NOISE_MEMORY_S, 1.0
    )
    # The stages leave a variance of 2 * noise * (gain / (2 - gain))**3 / step**2 in the acceleration.
    ratio = ((step_s * _NOISE_LEFT_MPS2) ** 2 / (2 * max(row.noise_m2ps2, 1e-12))) ** (1 / 3)
    gain = max(2 * ratio / (1 + ratio), 1 - math.exp(-step_s / _LONGEST_LAG_S))
    # The steps of a rounded speed are too far apart to look like noise.
    for unit_mps in _WHOLE_UNITS_MPS:
        if _are_rounded(earlier.speed_mps / unit_mps, row.speed_mps / unit_mps):
            gain = 1 - math.exp(-step_s / (_LAG_S_PER_MPS * unit_mps))
    if gain >= 1:
        row.eased_mps = row.costed_mps = row.speed_mps
    else:
        row.eased_mps = earlier.eased_mps + gain * (row.speed_mps - earlier.eased_mps)
        row.costed_mps = earlier.costed_mps + gain * (row.eased_mps - earlier.costed_mps)


@inlined
def halfway_mps(earlier: Record, row: Record) -> float:
    """On the parabola through the last three samples, unless they had to be filtered."""
    bend_mps = row.bend_mps if row.costed_mps == row.speed_mps else 0.0
    return float(max((earlier.costed_mps + row.costed_mps) / 2 - bend_mps / 8, 0.0))


@inlined
def _are_rounded(before: float, now: float) -> bool:
    """Whole numbers, and not a finer signal that is drifting past one."""
    whole = abs(before - round(before)) < 0.02 and abs(now - round(now)) < 0.02
    return whole and (now == before or round(now) != round(before))

"""A vehicle's features, from the gaps around it, and the value that a table gives for them.

Gaps are bumper to bumper, in lengths of the model's vehicle. In the order of the table's axes:

- `ahead` and `behind`: the closeness of the two neighbours;
- `further`: about the number of vehicles, third to fifth ahead, whose wakes still add up;
- `second`: the closeness of the two vehicles ahead to each other. Nose to tail they leave one wake, and
  apart they leave two, so no sum over distances can stand in for it.

The last feature, `push`, is what a second vehicle close behind adds to the first one's. Its effect is small
and linear, so it is a factor on the table's value, and spares the table an axis.

Each is 0 where there is no such vehicle, and falls smoothly to 0 as a gap on the way to it opens to
REACH_LENGTHS. Stored models depend on these shapes and on the grid: a change needs a new format.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from ..common.arrays import Floats
from ..common.jit import inlined

REACH_LENGTHS = 30.0
HALF_AHEAD_LENGTHS = 3.0
HALF_BEHIND_LENGTHS = 1.0
VEHICLES_FELT = 5
# A little over what the last of five vehicles can have: later ones get no more.
MAX_FURTHER = 1.7
GRID_SHAPE = (129, 25, 3, 33)
AXES = len(GRID_SHAPE)
FEATURES = AXES + 1
GRID_POINTS = math.prod(GRID_SHAPE)
_STRIDES = tuple(math.prod(GRID_SHAPE[axis + 1 :]) for axis in range(AXES))

Four: TypeAlias = tuple[float, float, float, float]
# What is left of the string's hold on the next vehicle ahead, then `ahead`, `further` and `second`.
Wake: TypeAlias = Four
NO_WAKE = (1.0, 0.0, 0.0, 0.0)


@inlined
def falloff(gap_lengths: float, half_lengths: float) -> float:
    """Closeness: 1 at contact, about a half at `half_lengths`, and smoothly 0 at REACH_LENGTHS."""
    taper = 1.0 - gap_lengths * gap_lengths * (1.0 / REACH_LENGTHS**2)
    return taper * taper * half_lengths / (half_lengths + gap_lengths)


@inlined
def carry(gap_lengths: float) -> float:
    """How much of the wakes from further ahead crosses a gap: nearly all up to half of REACH_LENGTHS."""
    square = gap_lengths * gap_lengths * (1.0 / REACH_LENGTHS**2)
    return (1.0 - square * square) ** 2


@inlined
def _in_reach(gap_lengths: float) -> float:
    """Infinity and NaN, which stand for no vehicle, become REACH_LENGTHS."""
    return max(gap_lengths, 0.0) if gap_lengths < REACH_LENGTHS else REACH_LENGTHS


@inlined
def closeness_behind(gap_lengths: float) -> float:
    return falloff(_in_reach(gap_lengths), HALF_BEHIND_LENGTHS) if gap_lengths < REACH_LENGTHS else 0.0


@inlined
def push_of(behind: float, second_behind: float) -> float:
    """From the closeness of the vehicle behind, and that of the next one to it."""
    return behind * behind * second_behind


@inlined
def push_factor(push: Any, per_push: float, max_push: float) -> Any:
    """What the table's ratio is multiplied by, for one `push` or an array. Past the data's, it is held."""
    return 1.0 + per_push * np.minimum(push, max_push)


@inlined
def add_vehicle(wake: Wake, place: int, gap_lengths: float, shelter: float) -> Wake:
    """From NO_WAKE, add the vehicles ahead in turn, `place` 1 to VEHICLES_FELT, each with the gap behind it."""
    hold, ahead, further, second = wake
    gap = _in_reach(gap_lengths)
    hold = hold if gap < REACH_LENGTHS else 0.0
    counted = hold * shelter if hold > 0.0 else 0.0
    if place == 1:
        return hold * carry(gap), counted * falloff(gap, HALF_AHEAD_LENGTHS), further, second
    if place == 2:
        return hold * carry(gap), ahead, further, counted * falloff(gap, HALF_AHEAD_LENGTHS)
    # Chosen on the CFD: one that is closely followed adds little, and each a third less than the last.
    apart = 1.0 - 0.85 * max(1.0 - gap * (1.0 / 3.0), 0.0) ** 2
    return 0.65 * hold * carry(gap), ahead, further + counted * carry(gap) * apart, second


@inlined
def _along(share: float, axis: int) -> tuple[float, float]:
    position = min(share, 1.0) * (GRID_SHAPE[axis] - 1)
    index = min(np.floor(position), GRID_SHAPE[axis] - 2.0)
    return index * _STRIDES[axis], position - index


@inlined
def locate(ahead: float, behind: float, further: float, second: float) -> tuple[float, Four]:
    """A cell's first point in a flattened grid, and how far into it the features lie along each axis.

    The point is a float, since vector instructions for whole numbers are not on every processor.
    """
    a, b = _along(ahead, 0), _along(behind, 1)
    f, s = _along(further * (1.0 / MAX_FURTHER), 2), _along(second, 3)
    return a[0] + b[0] + f[0] + s[0], (a[1], b[1], f[1], s[1])


@inlined
def corners(grid: Floats, cell: float) -> tuple[Four, Four, Four, Four]:
    """The sixteen values around a cell of a flattened grid."""
    # Bounded, so that no NaN among the features can read outside the grid.
    first = int(cell) if 0.0 <= cell < GRID_POINTS - sum(_STRIDES) else 0
    return (
        _face(grid, first),
        _face(grid, first + _STRIDES[1]),
        _face(grid, first + _STRIDES[0]),
        _face(grid, first + _STRIDES[0] + _STRIDES[1]),
    )


@inlined
def _face(grid: Floats, first: int) -> Four:
    # Unsigned, so that numba leaves out its handling of negative indices.
    near, far, one = np.uint64(first), np.uint64(first + _STRIDES[2]), np.uint64(1)
    return grid[near], grid[near + one], grid[far], grid[far + one]


@inlined
def blend(faces: tuple[Four, Four, Four, Four], shares: Four) -> float:
    """Linear interpolation along each axis, between a cell's corners."""
    ahead, behind, further, second = shares
    blended = (
        _bilinear(faces[0], further, second),
        _bilinear(faces[1], further, second),
        _bilinear(faces[2], further, second),
        _bilinear(faces[3], further, second),
    )
    return _bilinear(blended, ahead, behind)


@inlined
def _bilinear(values: Four, outer: float, inner: float) -> float:
    low = values[0] + (values[1] - values[0]) * inner
    high = values[2] + (values[3] - values[2]) * inner
    return low + (high - low) * outer

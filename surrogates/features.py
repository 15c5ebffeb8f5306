"""The features of whole platoons, and the points of the table's grid."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Floats
from ..common.jit import compiled
from . import lookup

COARSE_SHAPE = (lookup.GRID_SHAPE[0] // 2 + 1, *lookup.GRID_SHAPE[1:])
_AXIS_ENDS = np.array([1.0, 1.0, lookup.MAX_FURTHER, 1.0])


@compiled
def platoon_features(gaps_lengths: Floats) -> Floats:
    """One row per vehicle, leader first: `ahead`, `behind`, `further`, `second` and `push`."""
    features = np.zeros((len(gaps_lengths) + 1, lookup.FEATURES))
    for follower in range(1, len(features)):
        wake = lookup.NO_WAKE
        for place in range(1, min(follower, lookup.VEHICLES_FELT) + 1):
            wake = lookup.add_vehicle(wake, place, gaps_lengths[follower - place], 1.0)
        _, features[follower, 0], features[follower, 2], features[follower, 3] = wake
        features[follower - 1, 1] = lookup.closeness_behind(gaps_lengths[follower - 1])
    for vehicle in range(len(features) - 1):
        features[vehicle, 4] = lookup.push_of(features[vehicle, 1], features[vehicle + 1, 1])
    return features


def closeness(gap_lengths: Any, half_lengths: float) -> Floats:
    """The kernel's closeness, for an array of gaps within reach."""
    return np.asarray(lookup.falloff(gap_lengths, half_lengths))


def gap_at(closeness_values: Floats, half_lengths: float) -> Floats:
    """The gap in lengths that has this closeness."""
    gaps = np.linspace(np.sqrt(lookup.REACH_LENGTHS), 0.0, 2001) ** 2
    return np.asarray(np.interp(closeness_values, closeness(gaps, half_lengths), gaps))


def grid_axes() -> tuple[Floats, ...]:
    """The first four features at the grid's points, each shaped to broadcast to GRID_SHAPE."""
    axes = (np.linspace(0.0, end, points) for end, points in zip(_AXIS_ENDS, lookup.GRID_SHAPE, strict=True))
    return np.meshgrid(*axes, indexing="ij", sparse=True)


def grid_features() -> Floats:
    """One row of features per point of the flattened grid."""
    return np.stack(np.broadcast_arrays(*grid_axes(), 0.0), axis=-1).reshape(-1, lookup.FEATURES)


def grid_ceiling(features: Floats) -> Floats:
    """The first grid point at or past the highest of each feature. A table can bend only at such a point."""
    cells = np.array(lookup.GRID_SHAPE) - 1
    highest = features[:, : lookup.AXES].max(axis=0)
    return np.asarray(np.ceil(np.minimum(highest / _AXIS_ENDS, 1) * cells) / cells * _AXIS_ENDS)


def refined(coarse: Floats) -> Floats:
    """A grid with every other point of `ahead`, filled in so that it reads the same."""
    fine = np.repeat(coarse, 2, axis=0)[:-1]
    fine[1::2] = (coarse[:-1] + coarse[1:]) / 2
    return fine


def as_features(features: ArrayLike) -> Floats:
    rows = np.ascontiguousarray(features, dtype=float)
    if rows.ndim != 2 or rows.shape[1] != lookup.FEATURES:
        raise ValueError(f"drag needs rows of {lookup.FEATURES} features, not an array of shape {rows.shape}")
    return rows

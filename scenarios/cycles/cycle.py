"""A driving cycle: the speed that a leader is asked to drive, and the road under it."""

import functools
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Floats

MAX_DURATION_S = 48 * 3600


@dataclass(frozen=True, eq=False)
class Cycle:
    """One sample a second from time 0. Speed is linear between samples; `grade` is rise over run."""

    speed_mps: Floats
    grade: Floats
    # Where the cycle comes from and what was done to it, in a sentence or two for reports.
    origin: str = ""

    @property
    def duration_s(self) -> int:
        return len(self.speed_mps) - 1

    @functools.cached_property
    def position_m(self) -> Floats:
        """The distance covered at each sample."""
        return np.concatenate(([0.0], np.cumsum((self.speed_mps[1:] + self.speed_mps[:-1]) / 2)))

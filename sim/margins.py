"""Safety margins, from the kernel's totals."""

import numpy as np

from ..common.arrays import Floats

_NOT_CLOSING_HZ = 1e-4


def time_to_collision_s(closing_hz: Floats | float) -> Floats:
    """From the speed of closing over the gap. NaN for a truck that does not close in."""
    return 1 / np.where(closing_hz > _NOT_CLOSING_HZ, closing_hz, np.nan)

"""Print the seconds that a statement takes in a new process: first with its imports, and then again."""

import shutil
import statistics
import sys
import time

_MOST_REPEATS, _ENOUGH_S = 9, 0.25


def follow(seen):
    """A user's controller."""
    return 0.2 * (seen.gap_m - 3 - seen.speed_mps) + 0.7 * seen.relative_speed_mps


def seconds(code: str) -> float:
    shutil.rmtree("out", ignore_errors=True)
    started = time.perf_counter()
    exec(code, {"follow": follow})
    return time.perf_counter() - started


if __name__ == "__main__":
    first_s, later_s = seconds(sys.argv[1]), []
    while len(later_s) < _MOST_REPEATS and sum(later_s) < _ENOUGH_S:
        later_s.append(seconds(sys.argv[1]))
    print(first_s, statistics.median(later_s))

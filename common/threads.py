"""The threads of numerical libraries."""

import contextlib
from collections.abc import Iterator

from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Hold the BLAS and OpenMP libraries that are loaded to one thread. It is also a decorator.

    Our matrices are small. More threads gain little, and spin as they wait for each other, which on a busy
    machine takes two or three times as long.
    """
    with threadpool_limits(1):
        yield

"""The twin's memory over ten minutes of telemetry."""

import asyncio
from collections.abc import Iterator

from .page import table
from .twin_load import serving, telemetry


def tables() -> Iterator[str]:
    with serving(100) as server:
        memory_mb = asyncio.run(telemetry(server, 600)).memory_mb
    yield table(("after minute", *map(str, range(1, 11))), [("resident MB", *memory_mb)])

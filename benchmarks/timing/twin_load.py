"""A twin's server, a client that watches it, and trucks that report to it."""

import asyncio
import contextlib
import math
import re
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import orjson
import psutil
import websockets

from .inputs import city, saved
from .processes import WAKELINE, NotMeasured

RATE_HZ = 10
DATABASE = "twin.sqlite"


class Server(NamedTuple):
    process: psutil.Process
    port: int
    trucks: int
    start_s: float

    @property
    def memory_mb(self) -> float:
        return self.process.memory_info().rss / 1e6

    @property
    def cpu_s(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def connect(self, drive: str) -> websockets.connect:
        address = f"ws://127.0.0.1:{self.port}/api/drives/{drive}/frames"
        return websockets.connect(address, proxy=None, ping_interval=None)


class Load(NamedTuple):
    """Latencies run from when a post was due. `memory_mb` is read after each tenth of the time."""

    updates_hz: float
    core_pct: float
    acknowledged_ms: list[float]
    pushed_ms: list[float | None]
    memory_mb: list[float]


@contextlib.contextmanager
def serving(trucks: int, environment: dict[str, str] | None = None) -> Iterator[Server]:
    """Start `wakeline twin`, and wait until it has served its page."""
    command = [WAKELINE, "twin", saved("twin", city(1, trucks)), "--port", "0", "--db", DATABASE]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            if not (port := re.search(r":(\d+)/", process.stdout.readline())):
                raise NotMeasured("the twin did not start")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"http://127.0.0.1:{port[1]}/").close()
            yield Server(psutil.Process(process.pid), int(port[1]), trucks, time.perf_counter() - started)
        finally:
            process.terminate()


async def scenario_updates_hz(server: Server, seconds: float) -> float:
    """Counted up to the last frame, so that the wait for the first is left out."""
    watcher = asyncio.create_task(_watch(server, "home", seen := []))
    while not watcher.done() and (not seen or seen[-1][0] < seen[0][0] + seconds + 0.5):
        await asyncio.sleep(0.1)
    watcher.cancel()
    return sum(when > seen[-1][0] - seconds for when, _ in seen) / seconds


async def telemetry(server: Server, seconds: int, one_by_one: bool = False) -> Load:
    """Post ten samples a second for each truck, while one client reads and another has stalled."""
    drive, trucks, ticks = f"load-{time.time_ns()}", range(server.trucks), range(1, seconds * RATE_HZ + 1)
    groups = [[truck] for truck in trucks] if one_by_one else [trucks]
    connections = [await asyncio.open_connection("127.0.0.1", server.port) for _ in groups]
    await _post(connections[0], drive, [_sample(0, truck) for truck in trucks])
    watcher = asyncio.create_task(_watch(server, drive, seen := []))
    stalled = await server.connect(drive)
    stalled.transport.pause_reading()
    start, cpu_s, acknowledged_s, memory_mb = time.perf_counter(), server.cpu_s, [], []

    async def report(number: int) -> None:
        for tick in ticks:
            due = start + (tick + number / len(groups)) / RATE_HZ
            samples = [_sample(tick, truck) for truck in groups[number]]
            await asyncio.sleep(due - time.perf_counter())
            await _post(connections[number], drive, samples)
            acknowledged_s.append(time.perf_counter() - due)
            if number == 0 and tick % (len(ticks) // 10) == 0:
                memory_mb.append(server.memory_mb)
        connections[number][1].close()

    await asyncio.gather(*map(report, range(len(groups))))
    await asyncio.sleep(0.1)
    elapsed_s, cpu_s = time.perf_counter() - start, server.cpu_s - cpu_s
    watcher.cancel()
    stalled.transport.abort()
    # One by one, a frame's time does not tell which trucks it holds.
    pushed_ms = [None, None]
    if not one_by_one:
        (when, shown_s), posted_s = np.array(seen).T, np.array(ticks) / RATE_HZ
        pushed_ms = _percentiles_ms(when[shown_s.searchsorted(posted_s)] - start - posted_s)
    core_pct = 100 * cpu_s / elapsed_s
    return Load(len(seen) / elapsed_s, core_pct, _percentiles_ms(acknowledged_s), pushed_ms, memory_mb)


def _sample(tick: int, truck: int) -> dict:
    phase = tick / RATE_HZ / 10 - truck / 10
    gap_m = 15 + 5 * math.cos(phase) if truck else None
    return {"time_s": tick / RATE_HZ, "vehicle": truck, "speed_mps": 22 + math.sin(phase), "gap_m": gap_m}


async def _post(connection: tuple, drive: str, samples: list[dict]) -> None:
    """By hand, since an HTTP library would take more of the two cores than the server does."""
    (reader, writer), body = connection, orjson.dumps(samples)
    head = (
        f"POST /api/drives/{drive}/samples HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
    )
    writer.write(head.encode() + body)
    length = re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[1]
    answer = orjson.loads(await reader.readexactly(int(length)))
    if answer.get("stored") != len(samples):
        raise NotMeasured(f"the twin answered {answer}")


async def _watch(server: Server, drive: str, seen: list[tuple[float, float]]) -> None:
    async with server.connect(drive) as socket:
        async for message in socket:
            if (frame := orjson.loads(message))["type"] == "frame":
                seen.append((time.perf_counter(), frame["time_s"]))


def _percentiles_ms(seconds: list[float] | np.ndarray) -> list[float]:
    return (1e3 * np.percentile(seconds, [50, 99])).tolist()

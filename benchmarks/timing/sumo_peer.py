"""A straight SUMO road with platoons of trucks under SUMO's own CACC, as the peer in benchmarks."""

import subprocess
from pathlib import Path

import gymnasium
import libsumo
import numpy as np
import sumolib

TRUCK = (
    '<vType id="truck" vClass="truck" carFollowModel="CACC" length="7.9" minGap="3" tau="0.8" accel="1.3" '
    'decel="4" maxSpeed="22" speedDev="0" emissionClass="HBEFA3/HDV"/>'
)


def start_sumo(platoons: int, size: int, signals_every_m: int | None = None) -> None:
    """Start libsumo at a step of 0.1 s, with fuel metered for each truck, named PLATOON.PLACE.

    A platoon sets off each minute, and takes about 1,800 s to drive the road.
    """
    road_m = 40_000 if signals_every_m is None else 24_000
    places_m = range(0, road_m + 1, signals_every_m or road_m)
    kind = ' type="traffic_light"' if signals_every_m else ""
    nodes = "".join(
        f'<node id="n{k}" x="{x}" y="0"{kind if 0 < x < road_m else ""}/>' for k, x in enumerate(places_m)
    )
    edges = [f"e{k}" for k in range(len(places_m) - 1)]
    links = "".join(f'<edge id="{e}" from="n{k}" to="n{k + 1}" speed="22"/>' for k, e in enumerate(edges))
    trucks = "".join(
        f'<vehicle id="{platoon}.{place}" type="truck" route="road" depart="{platoon * 60}" '
        f'departPos="{10 + 12 * (size - place)}" departSpeed="0"/>'
        for platoon in range(platoons)
        for place in range(size)
    )
    Path("road.nod.xml").write_text(f"<nodes>{nodes}</nodes>")
    Path("road.edg.xml").write_text(f"<edges>{links}</edges>")
    Path("road.rou.xml").write_text(
        f'<routes>{TRUCK}<route id="road" edges="{" ".join(edges)}"/>{trucks}</routes>'
    )
    convert = "-n road.nod.xml -e road.edg.xml -o road.net.xml --tls.cycle.time 70 --tls.red.time 27"
    subprocess.run([sumolib.checkBinary("netconvert"), *convert.split()], check=True, capture_output=True)
    options = "--step-length 0.1 --no-step-log --no-warnings --device.emissions.probability 1"
    libsumo.start(["sumo", "-n", "road.net.xml", "-r", "road.rou.xml", *options.split()])


class SumoEnv(gymnasium.Env):
    """Three trucks, of which the followers take their accelerations from the action."""

    def __init__(self, period_s: float) -> None:
        start_sumo(1, 3)
        self.period_s, self.time_s = period_s, 1.0
        libsumo.simulationStep(self.time_s)
        while libsumo.vehicle.getIDCount() < 3:
            self.time_s += 1
            libsumo.simulationStep(self.time_s)

    def step(self, action: np.ndarray) -> tuple:
        trucks, seen = libsumo.vehicle, []
        for name, accel_mps2 in zip(("0.1", "0.2"), action.tolist(), strict=True):
            trucks.setAcceleration(name, accel_mps2, self.period_s)
        self.time_s += self.period_s
        libsumo.simulationStep(round(self.time_s, 1))
        ahead_mps, ahead_m = trucks.getSpeed("0.0"), trucks.getLanePosition("0.0")
        fuel = trucks.getFuelConsumption("0.0")
        for name in ("0.1", "0.2"):
            speed_mps, position_m = trucks.getSpeed(name), trucks.getLanePosition(name)
            seen += [speed_mps, trucks.getAcceleration(name), ahead_m - position_m, ahead_mps - speed_mps]
            fuel += trucks.getFuelConsumption(name)
            ahead_mps, ahead_m = speed_mps, position_m
        return np.array(seen, np.float32), -fuel, False, False, {}

    def close(self) -> None:
        libsumo.close()

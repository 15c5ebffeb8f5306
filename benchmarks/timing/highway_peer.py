"""The least that highway-env can do for a platoon: one lane, and a bare observation and reward."""

import numpy as np
from highway_env.envs.common.abstract import AbstractEnv
from highway_env.road.road import Road, RoadNetwork
from highway_env.vehicle.behavior import IDMVehicle
from highway_env.vehicle.kinematics import Vehicle


def highway_road(count: int, followers: type[Vehicle] = IDMVehicle) -> Road:
    road = Road(RoadNetwork.straight_road_network(1, length=100_000, speed_limit=22))
    kinds = [IDMVehicle, *[followers] * (count - 1)]
    road.vehicles = [kind(road, [40.0 * (count - place), 0], speed=22) for place, kind in enumerate(kinds)]
    road.vehicles[0].target_speed = 22
    return road


class HighwayPlatoon(AbstractEnv):
    """Two followers take their accelerations from the action, as a tuple of arrays."""

    def __init__(self, period_s: float) -> None:
        one = {"type": "ContinuousAction", "lateral": False}
        super().__init__(
            {
                "observation": {"type": "AttributesObservation", "attributes": ["seen"]},
                "action": {"type": "MultiAgentAction", "action_config": one},
                "simulation_frequency": 10,
                "policy_frequency": round(1 / period_s),
            }
        )

    @property
    def seen(self) -> np.ndarray:
        return np.array([(each.position[0], each.speed) for each in self.road.vehicles])

    def _reset(self) -> None:
        self.road = highway_road(3, Vehicle)
        self.controlled_vehicles = self.road.vehicles[1:]

    def _reward(self, action: tuple) -> float:
        return self.vehicle.speed

    def _is_terminated(self) -> bool:
        return self.vehicle.crashed

    def _is_truncated(self) -> bool:
        return False

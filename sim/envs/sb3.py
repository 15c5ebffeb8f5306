"""The Stable-Baselines3 adapter. Each follower is one of its environments, so one policy serves any platoon."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...common.errors import require_extra
from .task import spaces
from .vector import PlatoonVectorEnv

require_extra("learn", "stable_baselines3")

from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn  # noqa: E402


class PlatoonVecEnv(VecEnv):
    """`worlds` copies of a scenario. It takes the options of `wakeline:Platoon-v0`."""

    def __init__(self, scenario: Any = "fuzhou-platoon", worlds: int = 16, **options: Any) -> None:
        self.env = PlatoonVectorEnv(worlds, scenario=scenario, **options)
        self._followers = self.env.episodes.task.followers
        super().__init__(worlds * self._followers, *spaces(1))
        self._actions = np.zeros_like(self.env.episodes.actions)
        self._returns, self._lengths = np.zeros(worlds), np.zeros(worlds, int)

    def reset(self) -> np.ndarray:
        observations, _ = self.env.reset(seed=self._seeds[:: self._followers], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations.reshape(self.num_envs, -1)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions.reshape(self._actions.shape)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, crashed, arrived, _ = self.env.step(self._actions)  # type: ignore[arg-type]
        ended = crashed | arrived
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        self._returns += rewards
        self._lengths += 1
        if ended.any():
            for world in np.flatnonzero(ended).tolist():
                # Stable-Baselines3 bootstraps from the last observation only if it finds these two keys.
                for agent, last in enumerate(observations[world].reshape(self._followers, -1)):
                    infos[world * self._followers + agent] = self.env.episodes.summary(world) | {
                        "terminal_observation": last,
                        "TimeLimit.truncated": bool(arrived[world]),
                        "episode": {"r": float(self._returns[world]), "l": int(self._lengths[world])},
                    }
            self._returns[ended] = self._lengths[ended] = 0
            observations, _ = self.env.reset(options={"reset_mask": ended})
        shared = rewards.astype(np.float32).repeat(self._followers)
        return observations.reshape(self.num_envs, -1), shared, ended.repeat(self._followers), infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        return list(self.env.render())

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keys: Any
    ) -> list[Any]:
        return [getattr(self.env, method_name)(*arguments, **keys)] * len(list(self._get_indices(indices)))

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

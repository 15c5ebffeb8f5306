"""`wakeline:Platoon-v0` as a native vector environment: all its worlds step in one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...common.errors import InputError
from .episodes import Episodes
from .picture import draw
from .single import PlatoonEnv, Singles, check_render_mode
from .task import Task, spaces


class PlatoonVectorEnv(VectorEnv[Singles, Singles, np.ndarray]):
    """Gives what as many single environments would, seeded with seed, seed + 1, and so on."""

    metadata = PlatoonEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs: should be at least 1, not {num_envs}")
        self.num_envs, self.render_mode = num_envs, check_render_mode(render_mode)
        self.episodes = Episodes(Task(**options), num_envs)
        self.single_observation_space, self.single_action_space = spaces(self.episodes.task.followers)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._randoms: dict[int, np.random.Generator] = {}
        self._ended: list[int] = []

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        options, indices = dict(options or {}), range(self.num_envs)
        chosen = np.flatnonzero(options.pop("reset_mask", np.ones(self.num_envs))).tolist()
        seeds = seed if isinstance(seed, Sequence) else [None if seed is None else seed + k for k in indices]
        if len(seeds) != self.num_envs:
            raise InputError(f"seed: needs one number, or {self.num_envs}, not {len(seeds)}")
        for index in chosen:
            if seeds[index] is not None or index not in self._randoms:
                self._randoms[index] = np_random(seeds[index])[0]
            self.episodes.restart(index, self._randoms[index], options)
        self._ended = sorted(set(self._ended) - set(chosen))
        self.episodes.look()
        return self.episodes.observations.copy(), {}

    def step(self, actions: Singles) -> tuple[Singles, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if len(self._randoms) < self.num_envs:
            raise ResetNeeded("call reset before step")
        episodes = self.episodes
        infos: dict[str, Any] = {}
        episodes.actions[...] = actions
        if episodes.step():
            for index in self._ended:
                episodes.restart(index, self._randoms[index])
            if self._ended:
                episodes.look()
            crashed, arrived = episodes.endings()
            self._ended = np.flatnonzero(crashed | arrived).tolist()
            for index in self._ended:
                infos = self._add_info(infos, episodes.summary(index), index)
        else:
            crashed, arrived = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        return episodes.observations.copy(), episodes.rewards.copy(), crashed, arrived, infos

    def render(self) -> Any:
        return tuple(map(draw, self.episodes.engine.worlds)) if self.render_mode else None

"""Games with either of PettingZoo's interfaces. They need not come from that package."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import gymnasium
import numpy as np

from ..channel import SetupError
from ..columns import reset_keywords
from .seat import DUE, TERMINATED, TRUNCATED, Agent, Game, Seat


def games_in(env: Any) -> list[Any]:
    """`env` itself if it is a game, or those inside SuperSuit's vector of agents. Else none."""
    kind = type(env)
    if kind.__module__.startswith("supersuit.vector."):
        if kind.__name__ == "MarkovVectorEnv":
            return [env.par_env]
        if kind.__name__ == "ConcatVecEnv":
            return [game for part in env.vec_envs for game in games_in(part)]
        if kind.__name__ == "SB3VecEnvWrapper":
            return games_in(env.venv)
        raise SetupError(
            f"SuperSuit's {kind.__name__} hides its agents; return the PettingZoo environment "
            "itself, and set env_workers for more processes"
        )
    if any(base.__name__ in ("AECEnv", "ParallelEnv") for base in kind.__mro__):
        return [env]
    # A single agent's is a space, and a game's is a function of the agent.
    is_game = callable(getattr(kind, "action_space", None)) and hasattr(env, "possible_agents")
    return [env] if is_game else []


def is_zoos(env: Any, *names: str) -> bool:
    return type(env).__module__.startswith("pettingzoo.utils.") and type(env).__name__ in names


def unwrap(env: Any, honours_masks: bool) -> Any:
    """Takes off PettingZoo's guards against calls that we never make. They can cost half a step."""
    if is_zoos(env, "aec_to_parallel_wrapper"):
        env.aec_env = inner = unwrap(env.aec_env, honours_masks=False)
        # That wrapper asks for each agent's observation before its action, and throws it away.
        inner.last = functools.partial(inner.last, observe=False)
        return env
    guards = ["OrderEnforcingWrapper", "AssertOutOfBoundsWrapper", "ClipOutOfBoundsWrapper"]
    while is_zoos(env, *guards, *["TerminateIllegalWrapper"] * honours_masks):
        env = env.env
    return env


def as_game(env: Any, request: dict[str, Any]) -> Game:
    if not getattr(env, "possible_agents", None):
        raise SetupError("a game must list all its agents in possible_agents")
    env = unwrap(env, request["action_masks"])
    return (InTurn if hasattr(env, "last") else AtOnce)(env, request)


class ZooGame:
    constant_sum = False
    seats: dict[Any, Seat]  # By the agent's ID.

    def __init__(self, env: Any, request: dict[str, Any]) -> None:
        self.env, self.request = env, request
        honours_masks = request["action_masks"]
        self.ids = list(env.possible_agents)
        # Only a reset can show what an info holds, and whether there is a state.
        infos = self.begin(None).values()
        in_info = any(isinstance(info, dict) and "action_mask" in info for info in infos)
        self.agents = []
        for agent in self.ids:
            space = env.observation_space(agent)
            is_dict = isinstance(space, gymnasium.spaces.Dict)
            place = "observation" if is_dict and "action_mask" in space.spaces else None
            mask_in = (place or ("info" if in_info else None)) if honours_masks else None
            self.agents.append(Agent(str(agent), space, env.action_space(agent), mask_in))
        # Some of PettingZoo's own games keep other things under that name.
        self.has_state = callable(getattr(getattr(env, "unwrapped", env), "state", None))

    def begin(self, seed: int | None) -> dict[Any, Any]:
        """Resets the environment, and returns its infos."""
        raise NotImplementedError

    def observations(self) -> dict[Any, Any]:
        """Of the agents that are playing."""
        raise NotImplementedError

    def attach(self, seats: list[Seat]) -> None:
        self.seats = dict(zip(self.ids, seats))

    def seat_of(self, agent: Any) -> Seat:
        if agent not in self.seats:
            raise ValueError(f"the agent {agent!r} is not in possible_agents")
        return self.seats[agent]

    def state(self) -> Any:
        flatten = gymnasium.spaces.flatten
        with contextlib.suppress(NotImplementedError):
            if self.has_state:
                state = self.env.state()
                if not isinstance(state, np.ndarray) and hasattr(self.env, "state_space"):
                    state = flatten(self.env.state_space, state)
                return np.ravel(state)
        self.has_state = False
        seen = self.observations()
        return np.concatenate(
            [
                flatten(agent.observation_space, seen[key])
                if seen.get(key) is not None
                else np.zeros(gymnasium.spaces.flatdim(agent.observation_space))
                for key, agent in zip(self.ids, self.agents)
            ]
        )


class AtOnce(ZooGame):
    """The parallel interface. An agent that is given no observation waits."""

    in_turn = False

    def begin(self, seed: int | None) -> dict[Any, Any]:
        result = self.env.reset(seed=seed, **reset_keywords(self.request))
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("reset() must return (observations, infos)")
        self.seen, infos = result
        return dict(infos)

    def observations(self) -> dict[Any, Any]:
        return dict(self.seen)

    def reset(self, seed: int | None) -> bool:
        self.playing: dict[Any, Any] = {}  # Each one's last observation.
        return self.hear({}, {}, self.begin(seed))

    def step(self) -> bool:
        result = self.env.step({agent: self.seats[agent].action() for agent in self.due})
        if len(result) != 5:
            raise TypeError(
                "step() must return (observations, rewards, terminations, truncations, infos)"
            )
        self.seen, rewards, terminations, truncations, infos = result
        for agent, reward in rewards.items():
            self.seat_of(agent).pay(reward)
        return self.hear(terminations, truncations, infos)

    def hear(self, terminations: Any, truncations: Any, infos: Any) -> bool:
        present, before = dict.fromkeys(self.env.agents), self.playing
        self.playing, self.due = {}, []
        for agent in before | present:
            seat, observation, info = self.seat_of(agent), self.seen.get(agent), infos.get(agent)
            if terminations.get(agent) or (agent not in present and not truncations.get(agent)):
                seat.show(TERMINATED, observation, info)
            elif truncations.get(agent):
                seat.show(TRUNCATED, observation, info)
            else:
                self.playing[agent] = observation
                if observation is not None:
                    seat.show(DUE, observation, info)
                    self.due.append(agent)
        return not self.playing

    def cut(self) -> None:
        for agent in self.playing:
            self.seats[agent].status[0] = TRUNCATED


class InTurn(ZooGame):
    """The turn-based interface. An agent hears of its rewards when its turn comes."""

    in_turn = True

    def begin(self, seed: int | None) -> dict[Any, Any]:
        self.left: dict[Any, Any] = {}  # The last observations of those that have just left.
        self.env.reset(seed=seed, **reset_keywords(self.request))
        return dict(self.env.infos)

    def observations(self) -> dict[Any, Any]:
        return self.left | {agent: self.env.observe(agent) for agent in self.env.agents}

    def reset(self, seed: int | None) -> bool:
        self.env.reset(seed=seed, **reset_keywords(self.request))
        return self.find_next()

    def step(self) -> bool:
        if self.due is not None:
            self.env.step(self.due.action())
        return self.find_next()

    def find_next(self) -> bool:
        """Sees off the agents that have ended, until one is to act."""
        env = self.env
        self.due: Seat | None = None
        self.left = {}
        while env.agents:
            agent = env.agent_selection
            observation, reward, terminated, truncated, info = env.last()
            if agent in self.left:
                if terminated or truncated:
                    raise ValueError(
                        f"step(None) must remove {agent}, which has ended, from agents"
                    )
                return False  # It has come back, and its seat still shows how it left.
            seat = self.seat_of(agent)
            seat.pay(reward)
            if not (terminated or truncated):
                seat.show(DUE, observation, info)
                self.due = seat
                return False
            seat.show(TERMINATED if terminated else TRUNCATED, observation, info)
            self.left[agent] = observation
            env.step(None)
        return True

    def cut(self) -> None:
        env = self.env
        for agent in env.agents:
            seat = self.seat_of(agent)
            if agent in self.left:
                continue
            if seat is not self.due:
                seat.pay(env._cumulative_rewards[agent])
            status = TERMINATED if env.terminations[agent] else TRUNCATED
            seat.show(status, env.observe(agent), env.infos[agent])

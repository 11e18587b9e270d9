"""A batch of games that step one by one."""

from __future__ import annotations

import math
from typing import Any

from ..channel import SetupError
from ..columns import IDLE, RESET, Arrays, info_number, seed_globals
from ..inspection.ignoring import seen_spaces
from ..inspection.spaces import choice_counts, describe
from .seat import TRUNCATED, Agent, Game, Seat


def describe_agent(agent: Agent) -> dict[str, Any]:
    try:
        if agent.mask_in and not choice_counts(agent.action_space):
            raise SetupError(
                f"it gives an action mask, but {agent.action_space} has no choices to mask; "
                "to ignore the mask, set action_masks: false"
            )
        return describe(agent.observation_space, agent.action_space, bool(agent.mask_in))
    except SetupError as error:
        raise SetupError(f"agent {agent.name}: {error}") from None


class Games:
    coupling = "none"
    why_no_states = "a game of several agents cannot be saved"
    envs = ()  # That may have Gymnasium's wrappers.

    def __init__(self, games: list[Game], request: dict[str, Any]) -> None:
        self.games, self.request, self.size = games, request, len(games)
        for game in games:
            seen = seen_spaces([agent.observation_space for agent in game.agents], request)
            game.agents = [a._replace(observation_space=own) for a, own in zip(game.agents, seen)]
        first = games[0]
        if any(game.agents != first.agents for game in games[1:]):
            raise SetupError("the factory's environments differ in their agents or their spaces")
        described = [describe_agent(agent) for agent in first.agents]
        kinds: list[dict[str, Any]] = []
        for spaces in described:
            kinds += [] if spaces in kinds else [spaces]
        self.kinds = [kinds.index(spaces) for spaces in described]
        agents = [{"name": agent.name, "kind": k} for agent, k in zip(first.agents, self.kinds)]
        state = first.state().size if request["critic_state"] else 0
        self.spaces = {
            "game": {
                "in_turn": first.in_turn,
                "constant_sum": first.constant_sum,
                "critic_state": state,
                "kinds": kinds,
                "agents": agents,
            }
        }
        self.steps = [0] * self.size

    def attach(self, arrays: Arrays, first: int) -> None:
        self.arrays, self.first = arrays, first
        self.moves, self.busy_with, self.terminated = (
            arrays[name].data for name in ("move", "busy_with", "terminated")
        )
        self.seats = [
            [self.seat(i, number) for number in range(len(self.kinds))] for i in range(self.size)
        ]
        for game, seats in zip(self.games, self.seats):
            game.attach(seats)

    def seat(self, i: int, number: int) -> Seat:
        kind = self.kinds[number]
        prefix, place = f"kind{kind}/", self.kinds[:number].count(kind)
        own = {
            name.removeprefix(prefix): array[i, place : place + 1]
            for name, array in self.arrays.items()
            if name.startswith(prefix)
        }
        own["reward"] = self.arrays["agent_rewards"][i, number : number + 1]
        own["status"] = self.arrays["agent_status"][i, number : number + 1]
        return Seat(self.games[i].agents[number], own, self.request["action_masks"])

    def follow_options(self) -> None:
        """Each game reads them from the request."""

    def where(self) -> str:
        i = self.busy_with[0]
        return f"environment {self.first + i} at step {self.steps[i]} of its game"

    def advance(self) -> None:
        arrays, limit = self.arrays, self.request["max_episode_steps"]
        arrays["agent_rewards"].fill(0)
        arrays["agent_status"].fill(0)
        states = arrays.get("critic_state")
        for i, move in enumerate(self.moves):
            if move == IDLE:
                continue
            self.busy_with[0] = i
            game = self.games[i]
            if move == RESET:
                over = self.reset(i)
            else:
                self.steps[i] += 1
                over = game.step()
                if not over and self.steps[i] == limit:
                    game.cut()
                    over = True
            self.terminated[i] = over
            # No value is taken of a game that has ended for good, and it may have no state.
            if states is not None and (not over or TRUNCATED in arrays["agent_status"][i]):
                states[i] = game.state()
            if over and arrays["info"].size:
                arrays["info"][i] = self.mean_info(self.seats[i])

    def reset(self, i: int) -> bool:
        self.steps[i] = 0
        for seat in self.seats[i] if self.request["log_info"] else ():
            seat.info = None
        seed = self.arrays["seed"].item(i)
        if seed >= 0:
            seed_globals(seed)
        over = self.games[i].reset(seed if seed >= 0 else None)
        summed = self.request["log_info_sum"]
        for seat in self.seats[i] if summed else ():
            seat.summed, seat.sums = summed, [math.nan] * len(summed)
        return over

    def mean_info(self, seats: list[Seat]) -> list[float]:
        """Each over the agents that have it."""
        names = self.request["log_info"]
        rows = [[info_number(seat.info, name) for name in names] + seat.sums for seat in seats]
        columns = [[x for x in column if not math.isnan(x)] for column in zip(*rows)]
        return [sum(given) / len(given) if given else math.nan for given in columns]

    def render(self, i: int) -> tuple[Any, Any]:
        env = self.games[i].env
        return getattr(env, "render", lambda: None)(), env

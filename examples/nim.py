"""Nim, as a turn-based PettingZoo game. docs/games.md trains on it.

Two players take turns to remove one, two or three stones from a heap, and whoever takes the last
one wins. Run as a script with a policy file, it lets you play against that policy.
"""

import sys
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

MOST_STONES = 15


class Nim(AECEnv):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.metadata = {"name": "nim"}
        self.possible_agents = ["first", "second"]
        self.random = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Dict:
        return spaces.Dict(
            stones=spaces.Discrete(MOST_STONES + 1), action_mask=spaces.MultiBinary(3)
        )

    def action_space(self, agent: str) -> Any:
        return spaces.Discrete(3, start=1)

    def observe(self, agent: str) -> dict[str, Any]:
        return {"stones": self.stones, "action_mask": np.arange(1, 4) <= self.stones}

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.stones = int(self.random.integers(8, MOST_STONES + 1))
        self.agents = self.possible_agents[:]
        self.agent_selection = "first"
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Any] = {agent: {} for agent in self.agents}

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        self.stones -= action
        self.agent_selection = "second" if mover == "first" else "first"
        if self.stones == 0:
            self.rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()


def ask(stones: int) -> int:
    choices = [str(count) for count in range(1, min(stones, 3) + 1)]
    while (typed := input(f"{stones} stones. Take {', '.join(choices)}? ").strip()) not in choices:
        pass
    return int(typed)


def play(policy_file: str) -> None:
    import greenroom

    policy = greenroom.load_policy(policy_file)
    game = Nim()
    game.reset()
    while game.stones > 0:
        if game.agent_selection == "first":
            action = ask(game.stones)
        else:
            action, _ = policy.predict(game.observe("second"))
            print(f"It takes {action}.")
        game.step(action)
    print("You win." if game.rewards["first"] > 0 else "You lose.")


if __name__ == "__main__":
    play(sys.argv[1])

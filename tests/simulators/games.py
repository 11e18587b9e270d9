"""Small games with known answers. They have PettingZoo's interfaces, and do not import it."""

import os
from pathlib import Path

import numpy as np
from gymnasium import spaces


def number(value):
    return np.array([value], np.float32)


class Turns:
    """What a turn-based game needs besides `begin`, `move` and `observe`."""

    possible_agents = ("a", "b")

    def observation_space(self, agent):
        return spaces.Box(0, 1000, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        if seed is not None or not hasattr(self, "random"):
            self.random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.agent_selection, self.turn = self.agents[0], 0
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        self.begin()

    def begin(self):
        pass

    def last(self):
        agent = self.agent_selection
        flags = self.terminations[agent], self.truncations[agent]
        return self.observe(agent), self._cumulative_rewards[agent], *flags, self.infos[agent]

    def step(self, action):
        agent = self.agent_selection
        following = self.agents[(self.agents.index(agent) + 1) % len(self.agents)]
        if self.terminations[agent]:
            assert action is None
            self.agents.remove(agent)
        else:
            self._cumulative_rewards[agent] = 0.0
            self.turn += 1
            self.move(agent, action)
        self.agent_selection = following

    def pay(self, **rewards):
        for agent, reward in rewards.items():
            self._cumulative_rewards[agent] += reward

    def end(self, **rewards):
        self.pay(**rewards)
        self.terminations = dict.fromkeys(self.agents, True)


class Duel(Turns):
    """A sees 100 and B 200, plus the turn. B wins with the last of `turns` moves.

    Before that, each of A's moves pays it 0.25, and each of B's pays A 0.5.
    """

    def __init__(self, turns=4, crash_once=None):
        self.turns, self.crash_once = turns, crash_once

    def observe(self, agent):
        return number({"a": 100, "b": 200}[agent] + self.turn)

    def move(self, agent, action):
        if self.crash_once and self.turn == 3 and not Path(self.crash_once).exists():
            Path(self.crash_once).touch()
            os._exit(1)
        if self.turn == self.turns:
            self.infos["b"] = {"turns": self.turn}
            self.end(a=-1, b=1)
        else:
            self.pay(a=0.25 if agent == "a" else 0.5)


class Tally(Turns):
    """Each has three moves, and is paid the number that it picks."""

    def observe(self, agent):
        return number(self.turn)

    def move(self, agent, action):
        self.pay(**{agent: action})
        if self.turn == 6:
            self.end()


class Stones(Turns):
    """Whoever takes the last stone wins, so A wins from 5 by leaving 3. It can be drawn."""

    def __init__(self, **options):
        self.draws = options.get("render_mode") == "rgb_array"

    def observation_space(self, agent):
        return spaces.Dict(left=spaces.Discrete(6), action_mask=spaces.MultiBinary(2))

    def begin(self):
        self.left = 5

    def observe(self, agent):
        return {"left": self.left, "action_mask": np.array([self.left > 0, self.left > 1])}

    def move(self, agent, action):
        self.left -= 1 + action
        assert self.left >= 0, "the move was masked"
        if self.left == 0:
            self.end(**{other: 1 if other == agent else -1 for other in self.agents})

    def render(self):
        return np.full((16, 16, 3), 40 * self.left, np.uint8) if self.draws else None


class Secrets(Turns):
    """Each is shown a bit of its own on its first turn, and is paid for saying it on its second."""

    def observation_space(self, agent):
        return spaces.Discrete(3)

    def begin(self):
        self.bits = dict(zip(self.agents, self.random.integers(2, size=2), strict=True))

    def observe(self, agent):
        return self.bits[agent] if self.turn < 2 else 2

    def move(self, agent, action):
        self.pay(**{agent: float(self.turn > 2 and action == self.bits[agent])})
        if self.turn == 4:
            self.end()


class Stuck(Stones):
    def observe(self, agent):
        return {"left": 0, "action_mask": np.zeros(2, bool)}


class Together:
    """What a parallel game needs besides `observe` and `rewards`. It lasts `length` steps."""

    length = 1

    def observation_space(self, agent):
        return spaces.Box(0, 1000, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def present(self):
        return list(self.possible_agents) if self.time < self.length else []

    def reset(self, seed=None, options=None):
        if seed is not None or not hasattr(self, "random"):
            self.random = np.random.default_rng(seed)
        self.time, self.target = 0, self.random.integers(3)
        self.agents = self.present()
        return {agent: self.observe(agent) for agent in self.agents}, {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        rewards = self.rewards(actions)
        self.agents = self.present()
        seen = {agent: self.observe(agent) for agent in [*actions, *self.agents]}
        return seen, rewards, {agent: agent not in self.agents for agent in seen}, {}, {}


class Visits(Together):
    """Of five steps, C leaves after two and D comes for the last two. Each step pays 1."""

    possible_agents = ("a", "b", "c", "d")
    length = 5

    def present(self):
        stays = {"c": self.time < 2, "d": self.time >= 3}
        return [agent for agent in super().present() if stays.get(agent, True)]

    def observe(self, agent):
        return number(100 * (1 + self.possible_agents.index(agent)) + self.time)

    def rewards(self, actions):
        return dict.fromkeys(actions, 1)


class Signal(Together):
    """The speaker sees one of three targets, and the listener must name it a step later."""

    possible_agents = ("speaker_0", "listener_0")
    length = 2

    def observation_space(self, agent):
        return spaces.Discrete(3 if agent == "speaker_0" else 7)

    def action_space(self, agent):
        return spaces.Discrete(6 if agent == "speaker_0" else 3)

    def observe(self, agent):
        return self.target if agent == "speaker_0" else self.word if self.time else 6

    def rewards(self, actions):
        self.word = actions["speaker_0"]
        return dict.fromkeys(
            actions, float(self.time == 2 and actions["listener_0"] == self.target)
        )


class Roles(Together):
    """Each is paid for its own answer to a target. The twins see the same, and answer apart."""

    possible_agents = ("twin_0", "twin_1", "other")

    def __init__(self, continuous=False):
        self.continuous = continuous

    def observation_space(self, agent):
        return spaces.Discrete(4 if agent == "other" else 3)

    def action_space(self, agent):
        return (
            spaces.Box(0, 2, (1,)) if self.continuous else spaces.Discrete(3 + (agent == "other"))
        )

    def observe(self, agent):
        return self.target

    def rewards(self, actions):
        misses = {
            agent: abs(np.ravel(actions[agent])[0] - (self.target + i) % 3)
            for i, agent in enumerate(self.possible_agents)
        }
        return {
            agent: max(1 - miss, -1 if self.continuous else 0) for agent, miss in misses.items()
        }


class Blind(Together):
    """Both are paid the target, which only B sees, and `state` if there is one."""

    possible_agents = ("a", "b")

    def __init__(self, has_state=False):
        self.has_state = has_state

    def observe(self, agent):
        return number(self.target if agent == "b" and not self.has_state else 0)

    def state(self):
        if not self.has_state:
            raise NotImplementedError
        return number(self.target)

    def rewards(self, actions):
        return dict.fromkeys(actions, self.target)


class Absent(Roles):
    """The other never comes."""

    def present(self):
        return super().present()[:2]

    def rewards(self, actions):
        rewards = super().rewards(actions | {"other": 0})
        return {agent: rewards[agent] for agent in actions}


class Pennies(Together):
    """A wins 2 if both pick 0, and 1 if both pick 1. Otherwise B wins 1.

    At the equilibrium each picks 0 two times in five.
    """

    possible_agents = ("a", "b")

    def observe(self, agent):
        return number(0)

    def rewards(self, actions):
        won = 2 - actions["a"] if actions["a"] == actions["b"] else -1
        return {"a": won, "b": -won}

"""Environments with reset options, hidden leaves and goals."""

import json
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Echo(gymnasium.Env):
    """Each of its 3 steps pays the option `pay`. With a `log`, each reset writes its options."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)

    def __init__(self, log=None, pause=0):
        self.log, self.pause = log, pause

    def reset(self, seed=None, options=None):
        if self.log:
            with Path(self.log).open("a") as file:
                file.write(json.dumps(options) + "\n")
        self.pay, self.steps = float((options or {}).pop("pay", -1)), 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        time.sleep(self.pause)
        self.steps += 1
        info = {"pay": self.pay, "terms": {"step": self.steps}, "action": int(action)}
        info |= {"once": 5} if self.steps == 2 else {}
        return np.zeros(1, np.float32), self.pay, self.steps == 3, False, info


def echoes(kind, mode, num_envs, log=None):
    vector = getattr(gymnasium.vector, kind)([lambda: Echo(log)] * num_envs, autoreset_mode=mode)
    return gymnasium.wrappers.vector.TransformReward(vector, lambda rewards: rewards)


def closed_vector(num_envs):
    return gymnasium.make_vec("CartPole-v1", num_envs, "vector_entry_point")


class EchoGame:
    """Echo for two agents, of which the second is paid double. Each also sees some text."""

    possible_agents = ("a", "b")

    def observation_space(self, agent):
        return spaces.Dict(seen=Echo.observation_space, note=spaces.Text(5))

    def action_space(self, agent):
        return Echo.action_space

    def reset(self, seed=None, options=None):
        self.agents, self.pay, self.steps = ["a", "b"], options["pay"], 0
        return self.observations(), {"a": {"pay": 1000}, "b": {}}

    def step(self, actions):
        self.steps += 1
        ended = dict.fromkeys("ab", self.steps == 3)
        self.agents = [] if self.steps == 3 else self.agents
        rewards = {"a": self.pay, "b": 2 * self.pay}
        infos = {agent: {"pay": reward} for agent, reward in rewards.items()}
        return self.observations(), rewards, ended, {}, infos

    def observations(self):
        return {agent: {"seen": np.zeros(1, np.float32), "note": "hi"} for agent in "ab"}


class Slot(Echo):
    """Holds a file under its number while it lives."""

    def __init__(self, env_index):
        super().__init__()
        self.file = Path(f"slot-{env_index}")
        self.file.touch(exist_ok=False)

    def close(self):
        self.file.unlink()


class Secret(gymnasium.Env):
    """Its reward follows from the action and from `seen`. `sign` changes nothing but `hidden`."""

    def __init__(self, sign=1, continuous=True, has_hidden=True):
        hidden = spaces.Dict(wind=spaces.Box(-9, 9, (2,)), side=spaces.Discrete(3, start=-1))
        parts = {"seen": spaces.Box(-1, 1, (2,))} | ({"hidden": hidden} if has_hidden else {})
        self.observation_space, self.sign = spaces.Dict(parts), sign
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        reward = float(np.ravel(action)[0] * self.seen[0])
        return self.observe(), reward, False, self.steps == 5, {}

    def observe(self):
        self.seen = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        wind = self.sign * self.np_random.uniform(0, 9, 2).astype(np.float32)
        return {"seen": self.seen, "hidden": {"wind": wind, "side": self.sign}}


class Labelled(Echo):
    observation_space = spaces.Tuple([spaces.Text(9), spaces.Discrete(4), spaces.Text(9)])

    def reset(self, seed=None, options=None):
        return ("one", 3, "two"), super().reset()[1]

    def step(self, action):
        return ("one", 2, "two"), *super().step(action)[1:]


class Cue(gymnasium.Env):
    """The policy sees a sign at first, and must give it 4 steps later. A critic may see `cue`."""

    observation_space = spaces.Dict(seen=spaces.Box(-1, 1, (2,)), cue=spaces.Box(-1, 1, (1,)))
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = self.np_random.choice([-1.0, 1.0]), 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        ended = self.steps == 5
        return self.observe(), float(ended * action[0] * self.cue), ended, False, {}

    def observe(self):
        seen = [self.cue * (self.steps == 0), self.steps == 4]
        return {"seen": np.array(seen, np.float32), "cue": np.array([self.cue], np.float32)}


class Bits(gymnasium.Env):
    """Flips a bit at each step. As in Andrychowicz et al. (2017), only the goal is not paid -1."""

    def __init__(self, count=12):
        keys = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = spaces.Dict({key: spaces.MultiBinary(count) for key in keys})
        self.action_space, self.count = spaces.Discrete(count), count

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(2, size=(2, self.count), dtype=np.int8)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.bits[action] ^= 1
        self.steps += 1
        reward = self.compute_reward(self.bits, self.goal, {})
        return self.observe(), reward, reward == 0, self.steps == self.count, {"won": reward == 0}

    def observe(self):
        return {"observation": self.bits, "achieved_goal": self.bits, "desired_goal": self.goal}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -float((achieved_goal != desired_goal).any())


def doubled_bits():
    return gymnasium.wrappers.TransformReward(Bits(), lambda reward: 2 * reward)


class Stairs(gymnasium.Env):
    """Goes up one stair at each of 3 steps, towards a goal that is out of reach."""

    keys = ("observation", "achieved_goal", "desired_goal")
    observation_space = spaces.Dict(dict.fromkeys(keys, spaces.Box(0, 99, (1,), np.float64)))
    action_space = spaces.Discrete(2)

    def __init__(self, ends=False):
        self.ends = ends

    def reset(self, seed=None, options=None):
        self.height = 0
        return self.observe(), {}

    def step(self, action):
        self.height += 1
        seen, info = self.observe(), {"cost": 0.25 * self.height}
        reward = self.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)
        return seen, reward, False, self.height == 3, info

    def observe(self):
        return dict(zip(self.keys, np.array([[self.height], [self.height], [99.0]]), strict=True))

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -float(achieved_goal[0] != desired_goal[0]) - info["cost"]

    def compute_terminated(self, achieved_goal, desired_goal, info):
        return self.ends and achieved_goal[0] == desired_goal[0]

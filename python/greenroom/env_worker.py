"""Steps a user's environments for a Greenroom process.

This file is compiled into Greenroom and needs only numpy and gymnasium. Messages on the socket
are a 4-byte length and JSON:

    Greenroom: what to make              worker: the spaces
    Greenroom: the shared memory's layout
    Greenroom: (empty) make the moves    worker: (empty) the results are in shared memory

The worker may answer {"error", "kind"} instead, and then ends.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import math
import mmap
import os
import socket
import sys
import traceback
from typing import Any, Callable, NoReturn

SOCKET_DESCRIPTOR = 3
MEMORY_DESCRIPTOR = 4
STEP, RESET = 0, 1

channel = socket.socket(fileno=SOCKET_DESCRIPTOR)
channel.set_inheritable(False)
os.set_inheritable(MEMORY_DESCRIPTOR, False)
incoming = channel.makefile("rb")


def send(message: Any = None) -> None:
    body = b"" if message is None else json.dumps(message).encode()
    try:
        channel.sendall(len(body).to_bytes(4, "little") + body)
    except OSError:
        sys.exit(0)


def receive() -> Any:
    """Returns the next message, or exits if Greenroom has hung up."""
    try:
        header = incoming.read(4)
    except OSError:
        header = b""
    if len(header) < 4:
        sys.exit(0)
    size = int.from_bytes(header, "little")
    return json.loads(incoming.read(size)) if size else None


def fail(kind: str, message: str) -> NoReturn:
    send({"kind": kind, "error": message.rstrip().encode(errors="replace").decode()})
    sys.exit(1)


try:
    import gymnasium
    import numpy as np
except ImportError as missing:
    fail("interpreter", f"{sys.executable} needs numpy and gymnasium: {missing}")


class SetupError(Exception):
    """A mistake that a sentence explains better than a traceback."""


def find_factory(name: str, max_episode_steps: int) -> Callable[..., Any]:
    scheme, _, target = name.partition(":")
    if scheme == "gym":
        limit: dict[str, Any] = (
            {"max_episode_steps": max_episode_steps} if max_episode_steps else {}
        )
        return lambda **arguments: gymnasium.make(target, **{**arguments, **limit})
    module_name, _, factory_name = target.partition(":")
    if not module_name or not factory_name:
        raise SetupError("write it as python:MODULE:FACTORY")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not (module_name + ".").startswith(f"{error.name}."):
            raise
        raise SetupError(
            f"{sys.executable} finds no module '{module_name}' in {os.getcwd()} or on PYTHONPATH"
        ) from None
    factory: Callable[..., Any] | None = getattr(module, factory_name, None)
    if not callable(factory):
        raise SetupError(f"module '{module_name}' has no function or class '{factory_name}'")
    return factory


def describe_bounds(bounds: Any) -> list[float | None]:
    """JSON has no infinity, so an open bound is None."""
    with np.errstate(over="ignore"):
        flat = np.asarray(bounds).astype(np.float32).ravel()
    if (flat == flat[:1]).all():
        flat = flat[:1]
    return [bound if math.isfinite(bound) else None for bound in flat.tolist()]


def describe_space(name: str, space: Any) -> dict[str, Any]:
    if isinstance(space, gymnasium.spaces.Discrete):
        return {"name": name, "kind": "discrete", "count": int(space.n), "start": int(space.start)}
    if isinstance(space, gymnasium.spaces.Box):
        return {
            "name": name,
            "kind": "box",
            "dtype": "uint8" if name == "obs" and space.dtype == np.uint8 else "float32",
            "shape": [int(size) for size in space.shape],
            "low": describe_bounds(space.low),
            "high": describe_bounds(space.high),
        }
    role = "observation" if name == "obs" else "action"
    raise SetupError(f"its {role} space is {space}, and only Box and Discrete are supported")


def describe(env: Any) -> dict[str, Any]:
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise SetupError("the factory must return one environment, not a vector of them")
    for attribute in ("observation_space", "action_space", "reset", "step"):
        if not hasattr(env, attribute):
            raise SetupError(f"the factory returned a {type(env).__name__} with no {attribute}")
    return {
        "observations": [describe_space("obs", env.observation_space)],
        "actions": [describe_space("action", env.action_space)],
    }


def action_converter(space: Any) -> Callable[[Any], Any]:
    """Gives the environment an action of its own, in its own dtype."""
    if isinstance(space, gymnasium.spaces.Discrete):
        return int
    if np.issubdtype(space.dtype, np.floating):
        return lambda action: np.array(action, space.dtype)
    return lambda action: np.array(np.rint(action), space.dtype)


def scalar(value: Any) -> float:
    """Reads a number, a numpy scalar or a one-element array."""
    if isinstance(value, (float, int, np.generic)):
        return float(value)
    return float(np.asarray(value).item())


class Batch:
    """The environments, and the shared arrays that they read and write."""

    def __init__(self, envs: list[Any], request: dict[str, Any], layout: dict[str, Any]) -> None:
        memory = mmap.mmap(MEMORY_DESCRIPTOR, 0)
        self.arrays: dict[str, Any] = {
            name: np.ndarray(entry["shape"], entry["dtype"], memory, entry["offset"])
            for name, entry in layout.items()
        }
        self.envs = envs
        self.convert_action = action_converter(envs[0].action_space)
        self.observation_space = envs[0].observation_space
        self.discrete = isinstance(self.observation_space, gymnasium.spaces.Discrete)
        self.max_episode_steps: int = request["max_episode_steps"]
        self.log_info: list[str] = request["log_info"]
        self.steps = [0] * len(envs)

    def advance(self) -> None:
        arrays = self.arrays
        for i, move in enumerate(arrays["move"].tolist()):
            arrays["busy_with"][0] = i
            if move == STEP:
                self.step(i)
                continue
            arrays["reward"][i] = arrays["terminated"][i] = arrays["truncated"][i] = 0
            if move == RESET:
                self.reset(i)
        arrays["busy_with"][0] = 0

    def reset(self, i: int) -> None:
        self.steps[i] = 0
        seed = int(self.arrays["seed"][i])
        result = self.envs[i].reset(seed=seed if seed >= 0 else None)
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("reset() must return (observation, info)")
        self.observe(i, result[0])

    def step(self, i: int) -> None:
        arrays = self.arrays
        self.steps[i] += 1
        result = self.envs[i].step(self.convert_action(arrays["action"][i]))
        if len(result) != 5:
            raise TypeError("step() must return (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, info = result
        truncated = bool(truncated) or self.steps[i] == self.max_episode_steps
        self.observe(i, observation)
        arrays["reward"][i] = scalar(reward)
        arrays["terminated"][i] = bool(terminated)
        arrays["truncated"][i] = truncated
        if terminated or truncated:
            arrays["info"][i] = [scalar(info.get(name, math.nan)) for name in self.log_info]

    def observe(self, i: int, observation: Any) -> None:
        space = self.observation_space
        if self.discrete:
            observation = np.asarray(observation).item()
            if not space.start <= observation < space.start + space.n:
                raise ValueError(f"the observation {observation} is not in {space}")
        elif np.shape(observation) != space.shape:
            if np.size(observation) != math.prod(space.shape) or np.size(observation) > 1:
                raise ValueError(
                    f"the observation has shape {np.shape(observation)}, "
                    f"but its space has {space.shape}"
                )
            observation = np.reshape(observation, space.shape)
        self.arrays["obs"][i] = observation


def make_envs(request: dict[str, Any], closing: contextlib.ExitStack) -> list[Any]:
    """Makes the environments and reports their spaces."""
    envs: list[Any] = []
    try:
        factory = find_factory(request["env"], request["max_episode_steps"])
        for _ in range(request["size"]):
            env = factory(**request["env_args"])
            if any(env is other for other in envs):
                raise SetupError("the factory must return a new environment each time")
            closing.callback(getattr(env, "close", lambda: None))
            envs.append(env)
        spaces = [describe(env) for env in envs]
        if any(other != spaces[0] for other in spaces):
            raise SetupError("the factory's environments differ in their spaces")
    except (SetupError, gymnasium.error.Error) as error:
        fail("setup", str(error))
    except Exception:
        hint = "If a process can hold only one, set env_workers to envs_per_actor." if envs else ""
        fail("setup", f"it could not be made:\n{traceback.format_exc()}{hint}")
    send(spaces[0])
    return envs


def main() -> None:
    sys.path.insert(0, os.getcwd())
    request = receive()
    with contextlib.ExitStack() as closing:
        batch = Batch(make_envs(request, closing), request, receive())
        while True:
            receive()
            try:
                batch.advance()
            except Exception:
                i = int(batch.arrays["busy_with"][0])
                where = f"environment {request['first'] + i} at step {batch.steps[i]}"
                fail("step", f"{where} of its episode raised:\n{traceback.format_exc()}")
            send()


if __name__ == "__main__":
    main()

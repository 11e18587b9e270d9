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
from collections.abc import Iterator
from typing import Any, Callable, NoReturn

SOCKET_DESCRIPTOR = 3
MEMORY_DESCRIPTOR = 4
STEP, RESET = 0, 1
MASK = "obs/action_mask"

MaskReader = Callable[[Any, Any, Any], Any]  # Of an environment, its observation and its info.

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


def find_atari(name: str, atari: dict[str, Any]) -> Callable[..., Any]:
    """Greenroom sends the source of atari.py with the request."""
    module: dict[str, Any] = {"__name__": "greenroom_atari"}
    try:
        exec(compile(atari["source"], "greenroom/atari.py", "exec"), module)
    except ImportError as missing:
        fail(
            "interpreter",
            f"{sys.executable} needs ale-py for Atari (pip install ale-py): {missing}",
        )
    return lambda **arguments: module["Atari"](
        name.partition(":")[2], arguments, **atari["options"]
    )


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


def leaves(name: str, space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """Yields each leaf's column name, the keys and indices that lead to it, and its space."""
    if isinstance(space, gymnasium.spaces.Dict):
        for key, part in space.spaces.items():
            yield from leaves(f"{name}/{key}", part, (*path, key))
    elif isinstance(space, gymnasium.spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from leaves(f"{name}/{index}", part, (*path, index))
    else:
        yield name, path, space


def starts_of(space: Any) -> Any:
    """An older Gymnasium's MultiDiscrete has none."""
    return np.broadcast_to(getattr(space, "start", 0), space.shape)


def describe_leaf(name: str, space: Any) -> dict[str, Any]:
    spaces = gymnasium.spaces
    observed = name.startswith("obs")
    if isinstance(space, spaces.MultiBinary):
        space = (
            spaces.Box(0, 1, space.shape, np.uint8)
            if observed
            else spaces.MultiDiscrete(np.full(space.shape, 2))
        )
    if isinstance(space, spaces.Discrete):
        return {"name": name, "kind": "discrete", "count": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {
            "name": name,
            "kind": "multi_discrete",
            "counts": space.nvec.ravel().tolist(),
            "starts": starts_of(space).ravel().tolist(),
        }
    if isinstance(space, spaces.Box):
        return {
            "name": name,
            "kind": "box",
            "dtype": "uint8" if observed and space.dtype == np.uint8 else "float32",
            "shape": [int(size) for size in space.shape],
            "low": describe_bounds(space.low),
            "high": describe_bounds(space.high),
        }
    where = f"has '{name.partition('/')[2]}':" if "/" in name else "is"
    raise SetupError(
        f"its {'observation' if observed else 'action'} space {where} {space}, and only Box, "
        "Discrete, MultiDiscrete, MultiBinary, and Dicts and Tuples of them are supported"
    )


def describe_space(root: str, space: Any) -> list[dict[str, Any]]:
    return [describe_leaf(name, leaf) for name, _, leaf in leaves(root, space)]


def count_choices(env: Any) -> int:
    """Over every discrete leaf of the action. A mask has a flag for each."""
    described = describe_space("action", env.action_space)
    return sum(leaf.get("count", 0) + sum(leaf.get("counts", [])) for leaf in described)


def mask_method(env: Any) -> Any:
    while env is not None and not callable(getattr(env, "action_masks", None)):
        env = vars(env).get("env") if hasattr(env, "__dict__") else None
    return None if env is None else env.action_masks


def find_mask(env: Any, request: dict[str, Any]) -> MaskReader | None:
    """Only a reset can show what an info holds, so that is tried last."""
    space = env.observation_space
    if isinstance(space, gymnasium.spaces.Dict) and "action_mask" in space.spaces:
        if not request["action_masks"]:
            return None
        if count_choices(env) == 0:
            raise SetupError(
                f"its observation has an action_mask, but {env.action_space} has no choices to "
                "mask; set action_masks: false"
            )
        return lambda env, observation, info: observation["action_mask"]
    if not request["action_masks"] or request["atari"] or count_choices(env) == 0:
        return None
    if mask_method(env):
        return lambda env, observation, info: mask_method(env)()
    with contextlib.suppress(Exception):  # The first real reset will report it.
        if "action_mask" in env.reset()[1]:
            return lambda env, observation, info: info.get("action_mask")
    return None


def flatten_mask(mask: Any) -> Any:
    """Gymnasium gives a MultiDiscrete, a Tuple or a Dict a mask for each of its parts."""
    if isinstance(mask, dict):
        mask = [mask[key] for key in sorted(mask)]
    if isinstance(mask, (tuple, list)) and len(mask) > 0 and not np.isscalar(mask[0]):
        return np.concatenate([flatten_mask(part) for part in mask if part is not None])
    return np.ravel(mask)


def observed_leaves(env: Any) -> list[tuple[str, Any, Any]]:
    return [leaf for leaf in leaves("obs", env.observation_space) if not is_mask(leaf[0])]


def is_mask(name: str) -> bool:
    return (name + "/").startswith(MASK + "/")


def describe(env: Any) -> dict[str, Any]:
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise SetupError("the factory must return one environment, not a vector of them")
    for attribute in ("observation_space", "action_space", "reset", "step"):
        if not hasattr(env, attribute):
            raise SetupError(f"the factory returned a {type(env).__name__} with no {attribute}")
    return {
        "observations": [describe_leaf(name, leaf) for name, _, leaf in observed_leaves(env)],
        "actions": describe_space("action", env.action_space),
    }


def action_reader(name: str, space: Any, arrays: dict[str, Any]) -> Callable[[int], Any]:
    """Gives each environment an action of its own, in its own form and dtype."""
    if isinstance(space, gymnasium.spaces.Dict):
        named = {key: action_reader(f"{name}/{key}", space[key], arrays) for key in space.spaces}
        return lambda i: {key: read(i) for key, read in named.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        parts = [action_reader(f"{name}/{n}", part, arrays) for n, part in enumerate(space.spaces)]
        return lambda i: tuple(read(i) for read in parts)
    array = arrays[name].reshape(-1, *space.shape)
    if isinstance(space, gymnasium.spaces.Discrete):
        return lambda i: int(array[i])
    if np.issubdtype(array.dtype, np.floating) and not np.issubdtype(space.dtype, np.floating):
        return lambda i: np.array(np.rint(array[i]), space.dtype)
    return lambda i: np.array(array[i], space.dtype)


def observation_writer(path: tuple[Any, ...], space: Any, array: Any) -> Callable[[int, Any], None]:
    """Checks one leaf of an observation, and puts it in its environment's row of `array`."""
    what = "the observation" + "".join(f"[{key!r}]" for key in path)
    shape = space.shape
    rows = array.reshape(-1, *shape)
    discrete = isinstance(space, gymnasium.spaces.Discrete)
    starts = starts_of(space) if isinstance(space, gymnasium.spaces.MultiDiscrete) else None

    def write(i: int, value: Any) -> None:
        try:
            for key in path:
                value = value[key]
        except (LookupError, TypeError):
            raise ValueError(f"{what} is missing") from None
        if discrete:
            value = np.asarray(value).item()
            if not space.start <= value < space.start + space.n:
                raise ValueError(f"{what} {value} is not in {space}")
        elif np.shape(value) != shape:
            if np.size(value) != math.prod(shape) or np.size(value) > 1:
                raise ValueError(f"{what} has shape {np.shape(value)}, but its space has {shape}")
            value = np.reshape(value, shape)
        rows[i] = value
        if starts is not None and ((rows[i] < starts) | (rows[i] - starts >= space.nvec)).any():
            raise ValueError(f"{what} {value} is not in {space}")

    return write


def scalar(value: Any) -> float:
    """Reads a number, a numpy scalar or a one-element array."""
    if isinstance(value, (float, int, np.generic)):
        return float(value)
    return float(np.asarray(value).item())


class Batch:
    """The environments, and the shared arrays that they read and write."""

    def __init__(
        self,
        envs: list[Any],
        read_mask: MaskReader | None,
        request: dict[str, Any],
        layout: dict[str, Any],
    ) -> None:
        memory = mmap.mmap(MEMORY_DESCRIPTOR, 0)
        self.arrays: dict[str, Any] = {
            name: np.ndarray(entry["shape"], entry["dtype"], memory, entry["offset"])
            for name, entry in layout.items()
        }
        self.envs = envs
        self.read_action = action_reader("action", envs[0].action_space, self.arrays)
        self.observation_writers = [
            observation_writer(path, space, self.arrays[name])
            for name, path, space in observed_leaves(envs[0])
        ]
        self.read_mask = read_mask
        self.has_lives = request["atari"] is not None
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
            arrays["life_lost"][i] = 0
            if move == RESET:
                self.reset(i)
        arrays["busy_with"][0] = 0

    def reset(self, i: int) -> None:
        self.steps[i] = 0
        seed = int(self.arrays["seed"][i])
        result = self.envs[i].reset(seed=seed if seed >= 0 else None)
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("reset() must return (observation, info)")
        self.observe(i, *result, final=False)

    def step(self, i: int) -> None:
        arrays = self.arrays
        self.steps[i] += 1
        result = self.envs[i].step(self.read_action(i))
        if len(result) != 5:
            raise TypeError("step() must return (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, info = result
        truncated = bool(truncated) or self.steps[i] == self.max_episode_steps
        self.observe(i, observation, info, final=bool(terminated) or truncated)
        arrays["reward"][i] = scalar(reward)
        arrays["terminated"][i] = bool(terminated)
        arrays["truncated"][i] = truncated
        if self.has_lives:
            arrays["life_lost"][i] = info["life_lost"]
        if terminated or truncated:
            arrays["info"][i] = [scalar(info.get(name, math.nan)) for name in self.log_info]

    def observe(self, i: int, observation: Any, info: Any, final: bool) -> None:
        for write in self.observation_writers:
            write(i, observation)
        if self.read_mask is None:
            return
        row = self.arrays[MASK][i]
        mask = self.read_mask(self.envs[i], observation, info)
        if mask is None and not final:
            raise ValueError("the action mask is missing")
        flags = np.ones_like(row) if mask is None else flatten_mask(mask)
        if flags.size != row.size:
            raise ValueError(f"the action mask has {flags.size} flags for {row.size} choices")
        row[:] = flags != 0


def make_envs(
    request: dict[str, Any], closing: contextlib.ExitStack
) -> tuple[list[Any], MaskReader | None]:
    """Makes the environments, finds their masks and reports their spaces."""
    envs: list[Any] = []
    try:
        if request["atari"]:
            factory = find_atari(request["env"], request["atari"])
        else:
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
        read_mask = find_mask(envs[0], request)
        if read_mask:
            flags = gymnasium.spaces.MultiBinary(count_choices(envs[0]))
            spaces[0]["observations"].append(describe_leaf(MASK, flags))
    except (SetupError, gymnasium.error.Error) as error:
        fail("setup", str(error))
    except Exception:
        hint = "If a process can hold only one, set env_workers to envs_per_actor." if envs else ""
        fail("setup", f"it could not be made:\n{traceback.format_exc()}{hint}")
    send(spaces[0])
    return envs, read_mask


def main() -> None:
    sys.path.insert(0, os.getcwd())
    request = receive()
    with contextlib.ExitStack() as closing:
        batch = Batch(*make_envs(request, closing), request, receive())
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

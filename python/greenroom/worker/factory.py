"""Makes the environments that a request names."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import sys
from typing import Any, Callable, Union

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from .batches.singles import Singles
from .batches.vector_kinds import PoolKind, VectorKind, is_pool, is_vector
from .batches.vectors import Vectors
from .channel import SetupError, fail, send
from .games.batch import Games
from .games.openspiel import SpielGame, load_game
from .games.zoo import as_game, games_in
from .importing import imported, open_python_path
from .indices import Indices
from .tags import untagged

Factory = Callable[..., Any]
Batch = Union[Singles, Vectors, Games]


def _atari_factory(game: str, options: dict[str, Any]) -> Factory:
    try:
        from .atari import Atari
    except ImportError as missing:
        advice = "needs ale-py for Atari (pip install ale-py)"
        fail("interpreter", f"{sys.executable} {advice}: {missing}")
    return lambda **arguments: Atari(game, arguments, **options)


def _gymnasium_factory(name: str | EnvSpec, max_episode_steps: int) -> Factory:
    limit: dict[str, Any] = {"max_episode_steps": max_episode_steps} if max_episode_steps else {}

    def make(render_mode: str | None = None, **arguments: Any) -> Any:
        mode: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
        return gymnasium.make(name, **{**arguments, **limit, **mode})

    return make


def _parameters(factory: Any) -> list[inspect.Parameter]:
    with contextlib.suppress(TypeError, ValueError):  # Compiled code may not tell.
        return list(inspect.signature(factory).parameters.values())
    return []


def _entry_point(name: str | EnvSpec) -> Any:
    """None if there is none. `gymnasium.make` will say why."""
    with contextlib.suppress(gymnasium.error.Error, ImportError):
        if isinstance(name, str):
            module, _, name = name.rpartition(":")
            if module:
                importlib.import_module(module)
            name = gymnasium.spec(name)
        found = name.entry_point
        return load_env_creator(found) if isinstance(found, str) else found
    return None


class Maker:
    """Calls a request's factory. What that makes is closed with `closing`."""

    def __init__(self, request: dict[str, Any], closing: contextlib.ExitStack) -> None:
        self.request = request
        self.made: list[Any] = []
        self.indices = Indices()
        closing.callback(self.close)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            stack.callback(self.indices.release)
            for env in self.made:
                stack.callback(getattr(env, "close", lambda: None))
            self.made = []

    def make_batch(self) -> Batch:
        request, size = self.request, self.request["size"]
        self.arguments = untagged(request["env_args"])
        if request["env"].startswith("openspiel:"):
            game = load_game(request["env"].removeprefix("openspiel:"), self.arguments)
            return Games([SpielGame(game, request["action_masks"]) for _ in range(size)], request)
        self.find_factory()
        if request["render"] and "render_mode" in self.named:
            self.arguments["render_mode"] = "rgb_array"
        if "num_envs" in self.named:
            self.arguments.setdefault("num_envs", size)
        first = self.make_aloud()
        if games := games_in(first):
            return self.make_games(games)
        if not is_vector(first):
            return Singles([first, *(self.make_aloud() for _ in range(size - 1))], request)

        if is_pool(first) and self.takes_any and "num_envs" not in self.arguments:
            self.arguments["num_envs"] = size
            self.close()
            first = self.make_aloud()
        kinds = [self.kind_of(first)]
        while sum(kind.size for kind in kinds) < size:
            kinds.append(self.kind_of(self.make_aloud()))
        if all(type(kind.env) is gymnasium.vector.SyncVectorEnv for kind in kinds):
            # It is only a loop over its members, and ours can do more.
            return Singles([env for kind in kinds for env in kind.env.envs][:size], request)
        return Vectors(kinds, request)

    def make_games(self, envs: list[Any]) -> Games:
        """`envs` are those that the factory has made so far."""
        request = self.request
        if request["render"] and self.takes_any and "render_mode" not in self.arguments:
            self.arguments["render_mode"] = "rgb_array"
            self.close()
            envs = []
        while len(envs) < request["size"]:
            if not (more := games_in(self.make_aloud())):
                raise SetupError("the factory must return a game each time")
            envs += more
        return Games([as_game(env, request) for env in envs[: request["size"]]], request)

    def find_factory(self) -> None:
        request = self.request
        scheme, _, target = request["env"].partition(":")
        if ":" in target:
            open_python_path(request)
        found = target if scheme == "gym" else imported(target, request)
        if request["atari"]:
            self.factory = maker = _atari_factory(target, request["atari"])
        elif callable(found):
            self.factory = maker = found
        else:
            self.factory = _gymnasium_factory(found, request["max_episode_steps"])
            maker = _entry_point(found)
        self.takes_index = any(parameter.name == "env_index" for parameter in _parameters(maker))
        parameters = _parameters(self.factory)
        self.named = {parameter.name for parameter in parameters}
        self.takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)

    def make_aloud(self) -> Any:
        """Tells Greenroom that it is getting on. Once it steps, that would be taken for a reply."""
        send()
        return self.make()

    def make(self, **more: Any) -> Any:
        if self.takes_index and "env_index" not in self.arguments:
            more["env_index"] = self.indices.take(self.arguments.get("num_envs", 1))
        env = self.factory(**self.arguments, **more)
        if env is not None and any(env is other for other in self.made):
            raise SetupError("the factory must return a new environment each time")
        self.made.append(env)
        return env

    def kind_of(self, env: Any) -> VectorKind:
        if not is_pool(env.unwrapped if hasattr(type(env), "unwrapped") else env):
            kind = VectorKind(env)
            if kind.size < 1:
                raise SetupError("the factory returned a vector with no members")
            return kind
        if not is_pool(env):
            raise SetupError("an EnvPool must come with no wrappers, or it cannot be seeded")
        if "seed" in self.arguments or not (self.takes_any or "seed" in self.named):
            raise SetupError(
                "an EnvPool is seeded when it is made, so its factory must take `seed` and "
                "env_args must not set it; otherwise every actor would play the same episodes"
            )

        def remake(seed: int) -> Any:
            self.made = [other for other in self.made if other is not env]
            getattr(env, "close", lambda: None)()
            return self.make(seed=seed)

        return PoolKind(env, remake)

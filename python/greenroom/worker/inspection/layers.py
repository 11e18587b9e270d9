"""Looks inside wrappers and vectors."""

from __future__ import annotations

from typing import Any

import gymnasium


def layers(env: Any) -> list[Any]:
    """`env` and all that it wraps, outermost first."""
    found: list[Any] = []
    while env is not None and not any(env is layer for layer in found):
        found.append(env)
        env = getattr(env, "__dict__", {}).get("env")
    return found


def innermost(env: Any, kind: type) -> Any:
    return next((layer for layer in reversed(layers(env)) if isinstance(layer, kind)), None)


def members_have(env: Any, name: str) -> bool:
    """False unless `env` is built on one of Gymnasium's two vectors."""
    vector = gymnasium.vector
    return (
        isinstance(env, vector.VectorEnv)
        and isinstance(env.unwrapped, (vector.SyncVectorEnv, vector.AsyncVectorEnv))
        and hasattr(gymnasium.Env, "has_wrapper_attr")
        and all(env.unwrapped.call("has_wrapper_attr", name))
    )

"""Takes the leaves that `network.ignore` names out of an observation's space."""

from __future__ import annotations

import json
from typing import Any

import gymnasium

from ..channel import SetupError
from .spaces import describe_leaf, observed_leaves


def _without(space: Any, ignored: list[str], name: str) -> Any:
    """None if nothing is left. A Tuple that loses a part becomes a Dict of the others' places."""
    spaces = gymnasium.spaces
    if name in ignored:
        return None
    if not any(other.startswith(f"{name}/") for other in ignored):
        return space
    if not isinstance(space, (spaces.Dict, spaces.Tuple)):
        return space
    parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    kept: list[Any] = [(key, _without(part, ignored, f"{name}/{key}")) for key, part in parts]
    kept = [(key, part) for key, part in kept if part is not None]
    return spaces.Dict(kept) if kept else None


def _refuse_unreadable(space: Any, ignored: list[str]) -> None:
    errors = {}
    leaves = observed_leaves(space)
    for name, _, leaf in leaves:
        try:
            describe_leaf(name, leaf)
        except SetupError as error:
            errors[name.partition("/")[2]] = error
    if errors and len(errors) < len(leaves):
        names = json.dumps([*ignored, *errors], ensure_ascii=False)
        raise SetupError(
            f"{next(iter(errors.values()))}. To do without it, add this line to the config:\n"
            f"network.ignore: {names}"
        )


def seen_spaces(spaces: list[Any], request: dict[str, Any]) -> list[Any]:
    """`spaces` are those of the environment's agents. A name need fit only one of them."""
    ignored: list[str] = request["ignore"]
    known = [name[4:] for space in spaces for name, _, _ in observed_leaves(space) if "/" in name]
    for name in ignored if request["trains"] else ():
        if not any(f"{leaf}/".startswith(f"{name}/") for leaf in known):
            advice = f"choose from {', '.join(dict.fromkeys(known))}"
            raise SetupError(
                f"network.ignore: the observation has no leaf '{name}'; "
                + (advice if known else "it must be a Dict or a Tuple")
            )
    seen = [_without(space, [f"obs/{name}" for name in ignored], "obs") for space in spaces]
    if ignored and not all(space is not None and observed_leaves(space) for space in seen):
        raise SetupError("network.ignore leaves the policy nothing to see")
    for space in seen:
        _refuse_unreadable(space, ignored)
    return seen

"""The twin of policy/file/one_agent.cc: one agent's policy, out of the file of a game."""

from __future__ import annotations

import json
from typing import Any

from ..errors import PolicyError

_INDEX = "obs/agent_index"


def of_agent(
    metadata: dict[str, str], weights: dict[str, Any], agent: Any
) -> tuple[dict[str, str], dict[str, Any]]:
    """Both as a single agent's file has them. `agent` may be None if the file plays only one."""
    if "lineup" not in metadata:
        if agent is not None:
            raise PolicyError("it is not from a game of several agents, so leave `agent` out")
        return metadata, weights
    lineup = json.loads(metadata["lineup"])
    places = {
        lineup["game"]["agents"][number]["name"]: (policy, index, len(group["agents"]))
        for policy, group in enumerate(lineup["policies"])
        for index, number in enumerate(group["agents"])
    }
    name = next(iter(places)) if agent is None and len(places) == 1 else str(agent)
    if name not in places:
        raise PolicyError(f"`agent` must be one of {', '.join(places)}, and is {agent!r}")
    policy, index, sharing = places[name]

    suffix, prefix = (f"/{policy}", f"policies/{policy}/") if policy else ("", "")
    description, spaces = (json.loads(metadata[key + suffix]) for key in ("policy", "spaces"))
    if sharing > 1:
        spaces["observations"] = [leaf for leaf in spaces["observations"] if leaf["name"] != _INDEX]
        frames = description.get("frame_stack", 1)
        node = {
            "op": "constant",
            "inputs": [spaces["observations"][0]["name"]],
            "outputs": [_INDEX],
            "attributes": {"value": index, "shape": [frames] if frames > 1 else []},
        }
        description["graph"].insert(0, node)
    own = {key.removeprefix(prefix): weights[key] for key in weights if key.startswith(prefix)}
    return metadata | {"policy": json.dumps(description), "spaces": json.dumps(spaces)}, own

"""The job of reading recorded episodes, one after another.

Greenroom                                The worker
what to read, and the spaces expected    the spaces, and how many "episodes"
                                         {"rows"}, and each column in order of name; again and again
                                         (empty) that is all
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from ..channel import SetupError, fail, receive_json, send
from ..inspection.ignoring import seen_spaces
from ..inspection.spaces import choice_counts, describe
from .episodes import MASK, Episode
from .rows import rows_of
from .sources import Source, open_source
from .spaces import space_of

_BYTES_IN_A_MESSAGE = 4 << 20


def _spaces_of(source: Source, request: dict[str, Any], has_mask: bool) -> dict[str, Any]:
    """The data's, with its leaves in the order of those that are expected."""
    expected: dict[str, Any] | None = request["expected"]
    if source.spaces is None:
        assert expected is not None
        return expected
    observed, action_space = source.spaces
    (observed,) = seen_spaces([observed], request | {"trains": expected is None})
    if expected is None:
        masked = has_mask and request["action_masks"] and bool(choice_counts(action_space))
        return describe(observed, action_space, masked)
    order = [entry["name"] for key in ("observations", "actions") for entry in expected[key]]
    places = {name: place for place, name in enumerate(order)}
    return {
        key: sorted(entries, key=lambda entry: places.get(entry["name"], -1))
        for key, entries in describe(observed, action_space, MASK in places).items()
    }


def _numbered(source: Source) -> Iterator[tuple[int, Episode]]:
    episodes = iter(source.episodes)
    for number in range(source.count):
        try:
            yield number, next(episodes)
        except Exception as error:
            raise SetupError(
                f"episode {number} cannot be read, so a file may be damaged or cut off: {error!r}"
            ) from None


def _send_rows(rows: Episode) -> None:
    count = len(rows["valid"])
    most = max(1, _BYTES_IN_A_MESSAGE * count // sum(column.nbytes for column in rows.values()))
    for first in range(0, count, most):
        columns = (rows[name][first : first + most].tobytes() for name in sorted(rows))
        send({"rows": min(most, count - first)}, *columns)


def _read(request: dict[str, Any]) -> None:
    fallback = None
    if (expected := request["expected"]) is not None:
        fallback = (
            space_of("obs", expected["observations"]),
            space_of("action", expected["actions"]),
        )
    source = open_source(request["name"], request["folders"], fallback)
    if source.count < 1:
        raise SetupError("it has no episodes")
    if source.spaces is None and expected is None:
        raise SetupError("it does not state its spaces, so the config needs an env")
    episodes = _numbered(source)
    first = next(episodes)
    spaces = _spaces_of(source, request, any(name.startswith(MASK) for name in first[1]))
    send(spaces | {"episodes": source.count})
    for number, episode in itertools.chain([first], episodes):
        try:
            _send_rows(rows_of(episode, spaces, request["clones"]))
        except SetupError as error:
            raise SetupError(f"episode {number}: {error}") from None
    send()


def main() -> None:
    try:
        _read(receive_json())
    except SetupError as error:
        fail("setup", str(error))
    except Exception as error:
        fail("setup", f"it cannot be read: {error!r}")

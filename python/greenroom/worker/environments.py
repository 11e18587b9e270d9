"""The job of stepping a user's environments.

Greenroom                        The worker
what to make                     (empty) as it begins to make each
                                 the spaces, the batch's size and coupling, and why_no_states
{"first", "layout"} of memory
(empty) make the moves           (empty) the results are in shared memory
{"save": indices}                {}, and each state
{"load": indices}, each state    (empty)
{"render": index}                {"shape", "per_second"}, and the pixels
{"get_statistics"}               {}, and the wrappers' statistics
{"set_statistics": frozen}, those (empty)
{"reset_options": options}       (empty)
{"keep_goals"}                   (empty)
{"relabel": index, "stretches"}  {}, the rewards, the endings, and each leaf of the goals
"""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from typing import Any

import gymnasium
import numpy as np

from .batches.singles import Singles
from .channel import SetupError, fail, hang_up, receive, receive_json, send, wait_awake
from .columns import map_arrays
from .factory import Batch, Maker
from .games.batch import Games
from .inspection.moments import read_moments, write_moments
from .inspection.spaces import describe


def spaces_of(batch: Batch) -> dict[str, Any]:
    if isinstance(batch, Games):
        return batch.spaces
    spaces = describe(batch.observation_space, batch.action_space, batch.read_mask is not None)
    return spaces | {"goals": isinstance(batch, Singles) and batch.has_goals}


def start(request: dict[str, Any], closing: contextlib.ExitStack) -> Batch:
    if request["render"] and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")
    maker = Maker(request, closing)
    try:
        batch = maker.make_batch()
        spaces = spaces_of(batch)
        read_moments(list(batch.envs))  # It refuses those that a policy cannot keep.
    except (SetupError, gymnasium.error.Error) as error:
        unknown = isinstance(error, gymnasium.error.UnregisteredEnv)
        hint = " If a package registers it when it is imported, write gym:MODULE:ID."
        fail("setup", str(error) + hint * unknown)
    except Exception:
        hint = "If a process can hold only one, set env_workers to envs_per_actor."
        fail("setup", f"it could not be made:\n{traceback.format_exc()}{hint * bool(maker.made)}")
    send(spaces | {key: getattr(batch, key) for key in ("size", "coupling", "why_no_states")})
    return batch


def render(batch: Batch, i: int) -> None:
    try:
        picture, env = batch.render(i)
    except NotImplementedError:
        picture = None
    except gymnasium.error.Error as error:
        fail("setup", f"it cannot render: {error}")
    if picture is None:
        fail(
            "setup",
            "its render() gave no picture; if it takes a render mode, add "
            "env_args.render_mode=rgb_array",
        )
    pixels = np.asarray(picture)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        found = f"{pixels.dtype}{list(pixels.shape)}"
        fail("setup", f"its render() must return uint8[height, width, 3], not {found}")
    rate = getattr(env, "metadata", {}).get("render_fps") or 30
    send({"shape": pixels.shape, "per_second": float(rate)}, pixels.tobytes())


def answer(batch: Batch, request: dict[str, Any], *blobs: bytes) -> None:
    if "render" in request:
        render(batch, request["render"])
    elif "get_statistics" in request:
        send({}, read_moments(list(batch.envs)))
    elif "set_statistics" in request:
        write_moments(list(batch.envs), blobs[0], frozen=request["set_statistics"])
        send()
    elif "reset_options" in request:
        batch.request.update(request)
        batch.follow_options()
        send()
    else:
        assert isinstance(batch, Singles)
        answer_of_singles(batch, request, *blobs)


def answer_of_singles(batch: Singles, request: dict[str, Any], *blobs: bytes) -> None:
    if "keep_goals" in request:
        batch.keep_goals()
        send()
    elif "relabel" in request:
        send({}, *batch.goals[request["relabel"]].relabel(request["stretches"]))
    elif "save" in request:
        send({}, *map(batch.save, request["save"]))
    else:
        for i, state in zip(request["load"], blobs):
            batch.load(i, state)
        send()


def main() -> None:
    with contextlib.ExitStack() as closing:
        batch = start(receive_json(), closing)
        closing.callback(hang_up)
        memory = receive_json()
        arrays = map_arrays(memory["layout"])
        batch.attach(arrays, memory["first"])
        spin = arrays["spin"].data
        try:
            while True:
                message = receive()
                if message is None:
                    batch.advance()
                    awake = spin[0]
                    send()
                    if awake:
                        wait_awake()
                    continue
                try:
                    answer(batch, *message)
                except SetupError as error:
                    fail("setup", str(error))
        except Exception:
            fail("step", f"{batch.where()} raised:\n{traceback.format_exc()}")

"""The job of stepping a user's environments.

Greenroom                        The worker
what to make                     (empty) as it begins to make each
                                 the spaces, and why states are out of reach, if they are
the shared memory's layout
(empty) make the moves           (empty) the results are in shared memory
{"save": indices}                {}, and each state
{"load": indices}, each state    (empty)
{"render": index}                {"shape", "per_second"}, and the pixels
"""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from typing import Any

import gymnasium
import numpy as np

from .channel import SetupError, fail, hang_up, receive, receive_json, send, wait_awake
from .columns import map_arrays
from .factory import Maker
from .singles import Singles
from .spaces import describe
from .vectors import Vectors


def start(request: dict[str, Any], closing: contextlib.ExitStack) -> Singles | Vectors:
    if request["render"] and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")
    maker = Maker(request, closing)
    try:
        batch = maker.make_batch()
        spaces = describe(batch.observation_space, batch.action_space, batch.read_mask is not None)
    except (SetupError, gymnasium.error.Error) as error:
        unknown = isinstance(error, gymnasium.error.UnregisteredEnv)
        hint = " If a package registers it when it is imported, write gym:MODULE:ID."
        fail("setup", str(error) + hint * unknown)
    except Exception:
        hint = "If a process can hold only one, set env_workers to envs_per_actor."
        fail("setup", f"it could not be made:\n{traceback.format_exc()}{hint * bool(maker.made)}")
    send({**spaces, "why_no_states": batch.why_no_states})
    return batch


def render(batch: Singles | Vectors, i: int) -> None:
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


def answer(batch: Singles | Vectors, request: dict[str, Any], *states: bytes) -> None:
    if "render" in request:
        render(batch, request["render"])
        return
    assert isinstance(batch, Singles)
    if "save" in request:
        send({}, *map(batch.save, request["save"]))
        return
    for i, state in zip(request["load"], states):
        batch.load(i, state)
    send()


def main() -> None:
    with contextlib.ExitStack() as closing:
        batch = start(receive_json(), closing)
        closing.callback(hang_up)
        arrays = map_arrays(receive_json())
        batch.attach(arrays)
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
                else:
                    answer(batch, *message)
        except Exception:
            fail("step", f"{batch.where()} raised:\n{traceback.format_exc()}")

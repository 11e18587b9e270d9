"""Why a module cannot be taken, told with the user's own line."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Iterable

import torch

from ..channel import SetupError

_OWN_FILE = traceback.extract_stack()[-1].filename
_NOT_THE_USERS = ("<", *(os.path.dirname(file) + "/" for file in (torch.__file__, _OWN_FILE)))


def _last_of_users(frames: Iterable[tuple[str, str, str]]) -> str:
    own = [
        f"{file}, line {number}: {code.strip()}"
        for file, number, code in frames
        if os.path.isabs(file) and not file.startswith(_NOT_THE_USERS)
    ]
    return own[-1] if own else ""


def line_in(stack: traceback.StackSummary) -> str:
    return _last_of_users((frame.filename, str(frame.lineno), frame.line or "") for frame in stack)


def line_of(node: torch.fx.Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+).*\n(.*)', node.meta.get("stack_trace") or "")
    return _last_of_users(frames)


class Refusal(SetupError):
    def __init__(self, fault: str, advice: str, line: str = "") -> None:
        super().__init__("\n  ".join(filter(None, [fault, line, advice])))


def depends_on_values(line: str) -> Refusal:
    return Refusal(
        "what the module does next depends on a tensor's value, which a capture cannot follow",
        "Compute both sides and choose with torch.where(condition, a, b). In place of x[mask], "
        "keep the shape and multiply by the mask, or use masked_fill",
        line,
    )


def fixes_the_batch(line: str) -> Refusal:
    return Refusal(
        "the module works on only one size of batch",
        "Use x.shape[0] or -1 for that size, without int(), and do not loop over the rows",
        line,
    )


def mixes_rows(line: str = "") -> Refusal:
    return Refusal(
        "the features of one row of a batch depend on the other rows, so actors and the learner "
        "would disagree",
        "Reduce and attend over other dimensions than 0. Give attention and recurrent layers "
        "batch_first=True, and leave batch norm's track_running_stats on",
        line,
    )

"""In Jupyter, shows a run's progress and its curve while it trains."""

from __future__ import annotations

import base64
import html
import io
import sys
import time
from typing import Any

from . import plotting
from .errors import GreenroomError
from .run import Run

_SECONDS_BETWEEN_UPDATES = 0.5
_SECONDS_BETWEEN_CURVES = 2  # Drawing takes time from the run.


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _picture(reports: list[plotting.Report]) -> str:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        return "<p>For a live curve, pip install matplotlib.</p>"
    figure, file = Figure(figsize=(7, 2.6), layout="constrained"), io.BytesIO()
    plotting.draw(figure.add_subplot(), reports, "mean_return")
    figure.savefig(file, format="png")
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<img alt="The return so far" src="{source}">'


class LiveView:
    def __init__(self) -> None:
        self._handle: Any = None
        self._next_update = self._next_curve = 0.0
        self._curve = ""

    def update(self, run: Run, last: bool = False) -> None:
        now = time.monotonic()
        if now < self._next_update and not last:
            return
        self._next_update = now + _SECONDS_BETWEEN_UPDATES
        try:
            status = run.status()
        except GreenroomError:
            return  # Its learner is starting.
        if (now >= self._next_curve or last) and (reports := run.metrics):
            self._curve = _picture(reports)
            self._next_curve = now + max(_SECONDS_BETWEEN_CURVES, 20 * (time.monotonic() - now))
        self._show(self._bar(status) + self._curve, f"{status['steps_taken']:,} steps")

    @staticmethod
    def _bar(status: dict[str, Any]) -> str:
        """With no limit of steps or time, it has no value, and only moves."""
        words = [f"{status['steps_taken']:,} steps"]
        for key, name in (("mean_return", "return"), ("eval_return", "evaluation")):
            words += [f"{name} {status[key]:.4g}"] if key in status else []
        if status.get("stage") != status.get("stages"):
            words.append(f"stage {status['stage']} of {status['stages']}")
        value = ""
        if status["state"] == "finished":
            value = ' value="1"'
        elif (left := status.get("seconds_left")) is not None:
            value = f' value="{status["train_seconds"] / (status["train_seconds"] + left + 1e-9)}"'
            words.append(f"{left:,.0f} s left")
        return f"<p><progress{value}></progress> {html.escape(' · '.join(words))}</p>"

    def _show(self, page: str, text: str) -> None:
        forms = {"text/html": page, "text/plain": text}
        if self._handle is None:
            display = sys.modules["IPython"].display.display
            self._handle = display(forms, raw=True, display_id=True)
        else:
            self._handle.update(forms, raw=True)

"""Draws a run's curves with Matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .errors import GreenroomError

Report = dict[str, Any]

_LABELS = {"mean_return": "training", "eval_return": "evaluation"}


def lasting(reports: Sequence[Report]) -> list[Report]:
    """After a crash the counts go back, and what came after the checkpoint did not last.

    A run that takes no steps counts by its updates.
    """
    kept: list[Report] = []
    for line in reports:
        report = line | {"env_steps": line["env_steps"] or line.get("updates", 0)}
        while kept and kept[-1]["env_steps"] > report["env_steps"]:
            kept.pop()
        kept.append(report)
    return kept


def draw(axes: Any, reports: Sequence[Report], key: str) -> None:
    """`mean_return` comes with the evaluations. Dotted lines mark the run's changes."""
    reports = lasting(reports)
    for own in _LABELS if key == "mean_return" else [key]:
        step = "eval_env_steps" if own == "eval_return" else "env_steps"
        points = {report[step]: report[own] for report in reports if report.get(own) is not None}
        if points:
            marker = "." if own == "eval_return" or len(points) == 1 else None
            axes.plot(list(points), list(points.values()), marker=marker, label=_LABELS.get(own))
    for before, after in zip(reports, reports[1:]):
        if "changes" in after or before.get("stage") != after.get("stage"):
            axes.axvline(before["env_steps"], color="grey", linestyle=":", linewidth=1)
    axes.set_title("return" if key == "mean_return" else key, parse_math=False)
    axes.set_xlabel("steps")
    axes.grid(alpha=0.3)
    if key == "mean_return" and any("eval_return" in report for report in reports):
        axes.legend()


def plot(reports: Sequence[Report], keys: Sequence[str]) -> list[Any]:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise GreenroomError("plotting needs Matplotlib: pip install matplotlib") from None
    known = {key: None for report in reports for key in report if key != "changes"}
    for key in keys:
        if key not in known:
            raise ValueError(f"the run has no metric {key!r}; choose from {', '.join(known)}")
    keys = keys or ["mean_return", *(key for key in known if key.startswith(("info", "return/")))]
    columns = min(3, len(keys))
    rows = -(-len(keys) // columns)
    figure = pyplot.figure(figsize=(1 + 4 * columns, 3 * rows), layout="constrained")
    charts = [figure.add_subplot(rows, columns, number + 1) for number in range(len(keys))]
    for axes, key in zip(charts, keys):
        draw(axes, reports, key)
    return charts

"""What `status` prints."""

from collections import Counter
from collections.abc import Sequence

from .cluster import Cluster
from .targets.target import Status, Unit

MOST_ROWS = 40


def progress(status: Status) -> str:
    if "env_steps" not in status:
        return f"no word from the learner: {status['reason']}"
    offline = not status["env_steps"] and status.get("updates")
    count = f"{status['updates']:,} updates" if offline else f"{status['env_steps']:,} steps"
    parts = [f"{status['state']}: {count}"]
    if status.get("steps_per_second"):
        parts.append(f"{status['steps_per_second']:,.0f} steps/s")
    for key, label in (("mean_return", "return"), ("eval_return", "eval")):
        if key in status:
            parts.append(f"{label} {status[key]:.4g}")
    if status["state"] == "running" and not offline:
        joined = sum(process["role"] == "actor" for process in status["processes"])
        parts.append(f"{joined} actor{'' if joined == 1 else 's'}")
    if status.get("waiting_for"):
        parts.append(f"waiting for {status['waiting_for']}")
    return "  ".join(parts)


def table(units: Sequence[Unit]) -> list[str]:
    """Beyond a screenful, the rest are counted."""
    ordered = sorted(units, key=lambda unit: (not unit.failed, "actor" in unit.name))
    shown, rest = ordered[:MOST_ROWS], Counter(unit.state for unit in ordered[MOST_ROWS:])
    width = max((len(unit.name) for unit in shown), default=0)
    rows = [f"  {unit.name:{width}}  {unit.state:10}  {unit.place}".rstrip() for unit in shown]
    return rows + [f"  and {count} more {state}" for state, count in rest.items()]


def dashboard(cluster: Cluster, status: Status) -> list[str]:
    if not (url := status.get("dashboard_url")) or not cluster.up:
        return []
    if not url.startswith("https:") or not cluster.credentials:
        return [f"Dashboard: {url}"]
    return [f"Dashboard: {url}", f"  Its password is in {cluster.credentials / 'token'}"]


def describe(cluster: Cluster, status: Status, units: Sequence[Unit]) -> str:
    state = "up" if cluster.up else "down"
    lines = [
        f"{cluster.name} is {state} ({cluster.deploy['target']}); its run is {cluster.run_dir}",
        progress(status),
    ]
    if status["state"] == "running":
        lines += [status[key] for key in ("advice", "learning_advice") if status.get(key)]
    return "\n".join(lines + dashboard(cluster, status) + table(units))

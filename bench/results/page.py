"""Keeps each task's result in docs/results/, and writes the tables of docs/results.md from them."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from results import curves, tasks
from results.tasks import Task

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    seed: int
    steps: int
    score: float
    curve: curves.Curve
    seconds: float | None = None  # The summary's `wall_seconds`.
    stopped_by: str | None = None  # The key that ended it, such as "stop.seconds=300".
    note: str = ""  # A judge's.


@dataclass(frozen=True)
class Result:
    machine: str
    runs: list[Run]

    @property
    def scores(self) -> list[float]:
        return [run.score for run in self.runs]

    @property
    def steps(self) -> int:
        return max(run.steps for run in self.runs)

    def meets(self, task: Task) -> bool:
        return task.met_by(self.scores, self.steps)


def store(docs: Path, name: str, result: Result) -> None:
    record = {"format_version": FORMAT_VERSION} | asdict(result)
    (docs / "results").mkdir(exist_ok=True)
    (docs / "results" / f"{name}.json").write_text(json.dumps(record) + "\n")


def load(docs: Path, name: str) -> Result | None:
    path = docs / "results" / f"{name}.json"
    if not path.exists():
        return None
    record = json.loads(path.read_text())
    if record["format_version"] != FORMAT_VERSION:
        raise ValueError(f"{path} has format {record['format_version']}, not {FORMAT_VERSION}")
    return Result(record["machine"], [Run(**run) for run in record["runs"]])


def listed(task: Task, values: list[float]) -> str:
    return ", ".join(
        f"{value:.{0 if task.gym_id and abs(task.target) > 1 else 2}f}" for value in values
    )


def row_of(*cells: str) -> str:
    return re.sub(r"(?<= )-(?=\d)", "\N{MINUS SIGN}", f"| {' | '.join(cells)} |")


def verdict(task: Task, result: Result) -> str:
    return f"{task.target:g}{'' if result.meets(task) else ', **missed**'}"


def config_row(name: str, task: Task, result: Result) -> str:
    return row_of(
        f"`{name}`",
        (task.gym_id or task.title).rpartition(":")[2],
        curves.short_count(result.steps),
        listed(task, result.scores),
        listed(task, [statistics.mean(result.scores)]),
        verdict(task, result),
        task.published,
    )


def defaults_row(name: str, task: Task, result: Result) -> str:
    steps = ", ".join(curves.short_count(run.steps) for run in result.runs)
    scores = listed(task, result.scores)
    return row_of(f"`{name}`", str(task.gym_id), steps, scores, verdict(task, result))


def image_row(name: str, task: Task, result: Result) -> str:
    return row_of(
        f"`{name}`",
        ", ".join(curves.short_count(run.steps) for run in result.runs),
        ", ".join(f"{run.seconds:.0f}" for run in result.runs),
        ", ".join(dict.fromkeys(f"`{run.stopped_by}`" for run in result.runs)),
        ", ".join(f"{score:.1f}" for score in result.scores),
        verdict(task, result),
    )


def game_row(name: str, task: Task, result: Result) -> str:
    return row_of(
        f"`{name}`",
        curves.short_count(result.steps),
        ", ".join(f"{run.seconds:.0f}" for run in result.runs),
        task.measure,
        ", ".join(f"{score:g}" for score in result.scores),
        verdict(task, result),
        ". ".join(dict.fromkeys(run.note for run in result.runs)),
    )


@dataclass(frozen=True)
class Table:
    tasks: dict[str, Task]
    head: str
    row: Callable[[str, Task, Result], str]

    def results(self, docs: Path) -> dict[str, Result]:
        return {name: result for name in self.tasks if (result := load(docs, name))}

    def text(self, docs: Path) -> str:
        results = self.results(docs)
        rows = [self.row(name, self.tasks[name], result) for name, result in results.items()]
        return "\n".join([self.head, *rows, "", describe_machines(results)])


CONFIGS = Table(
    tasks.CONFIGS,
    "| Config | Task | Steps | Return of each seed | Mean | Target | Published, and its steps |\n"
    "|---|---|--:|---|--:|--:|---|",
    config_row,
)
DEFAULTS = Table(
    tasks.DEFAULTS,
    "| Algorithm | Task | Steps of each seed | Return of each seed | Target |\n"
    "|---|---|---|---|--:|",
    defaults_row,
)
IMAGES = Table(
    tasks.IMAGES,
    "| Run | Steps of each seed | Seconds | Stopped by | Return of each seed | Target |\n"
    "|---|---|---|---|---|--:|",
    image_row,
)
GAMES = Table(
    tasks.GAME_CONFIGS,
    "| Config | Steps | Seconds | Measure | Of each seed | Target | Note |\n"
    "|---|--:|---|---|---|--:|---|",
    game_row,
)


def describe_machines(results: dict[str, Result]) -> str:
    names = defaultdict(list)
    for name, result in results.items():
        names[result.machine].append(f"`{name}`")
    machines = sorted(names, key=lambda machine: -len(names[machine]))
    usual = [f"Trained on {machine}." for machine in machines[:1]]
    return " ".join(usual + [f"On {other}: {', '.join(names[other])}." for other in machines[1:]])


def draw_curves(docs: Path, table: Table) -> str:
    """Writes a picture for each task that has curves, and returns Markdown that shows them."""
    images = []
    for name, result in table.results(docs).items():
        if lines := [run.curve for run in result.runs if run.curve]:
            picture = curves.draw(name, lines, result.steps, table.tasks[name].target)
            (docs / "results" / f"{name}.svg").write_text(picture)
            images.append(f"![{name}](results/{name}.svg)")
    return "\n".join(images)


def write(docs: Path) -> None:
    """Replaces what stands between each pair of markers on the page."""
    path = docs / "results.md"
    page = path.read_text()
    parts = {
        "returns": CONFIGS.text(docs),
        "curves": draw_curves(docs, CONFIGS),
        "defaults": DEFAULTS.text(docs),
    }
    if IMAGES.results(docs):
        parts["images"] = f"{IMAGES.text(docs)}\n\n{draw_curves(docs, IMAGES)}"
    if GAMES.results(docs):
        parts["games"] = GAMES.text(docs)
    for name, text in parts.items():
        begin, end = f"<!-- bench/learning: {name} -->", "<!-- end -->"
        before, _, rest = page.partition(begin)
        _, found, after = rest.partition(end)
        if not found:
            raise ValueError(f"{path} lacks {begin}, or the {end} after it")
        page = f"{before}{begin}\n\n{text}\n\n{end}{after}"
    path.write_text(page)

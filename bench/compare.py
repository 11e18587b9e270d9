"""Times Greenroom and other trainers in turn, on the jobs of configs/bench.

Peers are installed into Greenroom's cache folder, and take about 8 GB. Leave the machine idle.
"""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import harness
from harness import trainers
from harness.trainers import (
    BARE,
    LIMIT,
    REJAX,
    RLLIB,
    RLLIB_GAMES,
    RLTOOLS,
    SAMPLE_FACTORY,
    SB3,
    SB3_ATARI,
    SB3_ENCODER,
    SB3_HINDSIGHT,
    SB3_RECURRENT,
    Outcome,
    Peer,
    TrainerError,
)
from results import bars

FORMAT_VERSION = 1
GREENROOM = "Greenroom"
UNITS = {"rate": "Steps/s", "training": "Seconds of training", "command": "Seconds, in all"}


@dataclass(frozen=True)
class Job:
    name: str
    measure: Literal["rate", "training", "command"]
    # How many times as fast as each Greenroom should be. With None, the ratio is only reported.
    targets: list[tuple[Peer, float | None]]
    window: float | None = None  # Seconds for which a peer's rate is timed.
    min_score: float | None = None  # A run that learns less does not count.
    gym_id: str | None = None  # With one, a score is that of 100 fresh episodes.
    learns: bool = True  # Whether a peer's run is long enough to show any learning.
    variants: list[str] = field(default_factory=lambda: ["--inline"])
    requirements: tuple[str, ...] = ()  # Of Greenroom's simulator.
    lender: Peer | None = None  # Whose interpreter Greenroom takes instead.
    has_limit: bool = False  # Whether to measure the most that the cores allow.
    budget_steps: int | None = None  # The report says how long each peer needs for this many.
    # With some, it is a shipped game. Greenroom takes the peer's steps, and over so many games must
    # score as well.
    games: int = 0

    @property
    def config(self) -> Path:
        return harness.ROOT / ("configs" if self.games else "configs/bench") / f"{self.name}.yaml"

    def figure(self, outcome: Outcome) -> float:
        if self.measure == "command":
            return outcome.command_seconds
        return outcome.rate if self.measure == "rate" else outcome.steps / outcome.rate

    def speedup(self, ours: float, theirs: float) -> float:
        return ours / theirs if self.measure == "rate" else theirs / ours

    def run_greenroom(self, seed: int, *arguments: str) -> Outcome:
        if self.requirements:
            arguments += (f"python={harness.peer_python(*self.requirements)}",)
        if self.lender:
            arguments += (f"python={self.lender.python()}",)
        return trainers.run_greenroom(
            self.config, f"seed={seed}", *arguments, gym_id=self.gym_id, games=self.games
        )


JOBS = [
    Job(
        "cartpole-rate",
        "rate",
        [(SB3, 35), (REJAX, 3), (SAMPLE_FACTORY, 5), (RLLIB, 5)],
        window=5,
        variants=["ppo.max_lag=0", "--inline"],
    ),
    Job("cartpole-solve", "command", [(SB3, 6)], min_score=475),
    Job("cartpole-lstm", "rate", [(SB3_RECURRENT, 15)], window=10, variants=[]),
    *(
        Job(name, "training", [(REJAX, 3), (RLTOOLS, 1)], min_score=-200, gym_id="Pendulum-v1")
        for name in ("pendulum-ppo", "pendulum-sac")
    ),
    Job("cheetah-rate", "rate", [(SB3, None), (BARE, None)], window=2),
    Job("cheetah-actors", "rate", [(BARE, 0.8)], window=4, learns=False, variants=[]),
    Job(
        "pong-rate",
        "rate",
        [(SAMPLE_FACTORY, 1)],
        window=8,
        learns=False,
        requirements=harness.ATARI,
    ),
    Job(
        "pong-ppo",
        "rate",
        [(SB3_ATARI, 1.8)],
        window=15,
        learns=False,
        variants=[],
        requirements=harness.ATARI,
        has_limit=True,
        budget_steps=250_000,
    ),
    Job("forage-ppo", "rate", [(SB3_ENCODER, 2)], window=20, variants=[], lender=SB3_ENCODER),
    Job(
        "fetch-sac",
        "rate",
        [(SB3_HINDSIGHT, 1)],
        window=20,
        learns=False,
        variants=[],
        requirements=harness.ROBOTICS,
    ),
    *(
        Job(
            name,
            "rate",
            [(RLLIB_GAMES, 5)],
            900,
            variants=[],
            requirements=harness.GAMES,
            games=1000,
        )
        for name in ("spread-ppo", "speaker_listener-ppo")
    ),
]


class Log:
    """Every run's outcome. With a file, what it holds is not run again."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.outcomes: dict[tuple[str, str, int], Outcome] = {}
        self.failures: dict[tuple[str, str], str] = {}
        for line in path.read_text().splitlines() if path and path.exists() else []:
            record = json.loads(line)
            if record["format_version"] != FORMAT_VERSION:
                sys.exit(f"error: {path} has format {record['format_version']}")
            key = record["job"], record["trainer"], record["seed"]
            self.outcomes[key] = Outcome(**record["outcome"])

    def take(self, job: Job, trainer: str, seed: int, run: Callable[[], Outcome]) -> Outcome | None:
        key = job.name, trainer, seed
        if key not in self.outcomes and key[:2] not in self.failures:
            print(f"{job.name}, round {seed}: {trainer}", file=sys.stderr)
            try:
                self.outcomes[key] = run()
            except TrainerError as error:
                print(f"  {error}", file=sys.stderr)
                self.failures[key[:2]] = str(error)
                return None
            if self.path:
                record = {"format_version": FORMAT_VERSION, "job": job.name, "trainer": trainer}
                record |= {"seed": seed, "outcome": asdict(self.outcomes[key])}
                with self.path.open("a") as file:
                    print(json.dumps(record), file=file)
        return self.outcomes.get(key)

    def of(self, job: Job, trainer: str) -> list[Outcome]:
        return [value for key, value in self.outcomes.items() if key[:2] == (job.name, trainer)]


def label(peer: Peer, setting: dict[str, Any]) -> str:
    return ", ".join(
        [peer.name, *(f"{key}: {json.dumps(value)}" for key, value in setting.items())]
    )


def variant_label(variant: str) -> str:
    return f"{GREENROOM}, `{variant}`"


def matched_label(peer: Peer) -> str:
    return f"{GREENROOM}, for the steps of {peer.name}"


def best_setting(job: Job, peer: Peer, log: Log) -> dict[str, Any] | None:
    """The one with the best rate in the first round."""
    tried = [(runs[0].rate, s) for s in peer.settings if (runs := log.of(job, label(peer, s)))]
    return max(tried, key=lambda pair: pair[0])[1] if tried else None


def run_round(job: Job, peers: list[Peer], seed: int, log: Log) -> None:
    if not job.games:
        log.take(job, GREENROOM, seed, partial(job.run_greenroom, seed))
    for variant in job.variants:
        log.take(job, variant_label(variant), seed, partial(job.run_greenroom, seed, variant))
    for part in LIMIT.settings if job.has_limit else ():
        log.take(job, label(LIMIT, part), seed, partial(LIMIT.run, job.config, seed, part, None))
    for peer in peers:
        for setting in peer.settings if seed == 1 else ():
            run = partial(peer.run, job.config, seed, setting, job.window)
            log.take(job, label(peer, setting), seed, run)
        if (best := best_setting(job, peer, log)) is None:
            continue
        run = partial(peer.run, job.config, seed, best, job.window)
        outcome = log.take(job, label(peer, best), seed, run)
        if outcome and outcome.score is not None and job.window and job.learns:
            run = partial(job.run_greenroom, seed, f"stop.steps={outcome.steps}")
            log.take(job, GREENROOM if job.games else matched_label(peer), seed, run)


def rounded(value: float) -> str:
    """To three significant figures."""
    return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def median_score(outcomes: list[Outcome]) -> float | None:
    scores = [outcome.score for outcome in outcomes if outcome.score is not None]
    return statistics.median(scores) if scores else None


def describe(job: Job, outcomes: list[Outcome]) -> str:
    """The cells that every trainer has."""
    figures = [job.figure(outcome) for outcome in outcomes]
    score = median_score(outcomes)
    cells = [
        rounded(statistics.median(figures)),
        f"{rounded(min(figures))} to {rounded(max(figures))}",
        rounded(statistics.median(outcome.steps for outcome in outcomes)),
        "" if score is None else rounded(score),
    ]
    return " | ".join(cells)


def median_rate(outcomes: list[Outcome]) -> float:
    return statistics.median(outcome.rate for outcome in outcomes)


def describe_limit(job: Job, log: Log) -> list[str]:
    ours = log.of(job, GREENROOM)
    parts = [log.of(job, label(LIMIT, part)) for part in LIMIT.settings]
    if not ours or not all(parts):
        return []
    arithmetic, emulator = map(median_rate, parts)
    limit = 1 / (1 / arithmetic + 1 / emulator)
    return [
        f"The arithmetic alone allows {rounded(arithmetic)} steps/s in float32, and the emulator "
        f"alone {rounded(emulator)}.",
        f"So the limit is {rounded(limit)} steps/s, and Greenroom reaches "
        f"{median_rate(ours) / limit:.0%} of it.",
    ]


def report(job: Job, peers: list[Peer], log: Log) -> bool:
    """Prints the job's table, and tells whether Greenroom met every target."""
    print(f"\n## {job.name}\n")
    print(f"| Trainer | {UNITS[job.measure]} | Range | Steps | Return | Speed-up | Target |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for trainer in [GREENROOM, *map(variant_label, job.variants)]:
        if outcomes := log.of(job, trainer):
            print(f"| {trainer} | {describe(job, outcomes)} | | |")
    ours = log.of(job, GREENROOM)
    score = median_score(ours)
    learned = job.min_score is None or (score is not None and score >= job.min_score)
    notes = [] if learned else [f"Greenroom did not reach a return of {job.min_score}."]
    met = learned
    for peer, target in job.targets:
        if peer not in peers or not ours or (setting := best_setting(job, peer, log)) is None:
            continue
        theirs = log.of(job, label(peer, setting))
        ratio = job.speedup(*(statistics.median(map(job.figure, runs)) for runs in (ours, theirs)))
        missed = target is not None and ratio < target
        met &= not missed
        verdict = "" if target is None else f"{target:g}{', missed' * missed}"
        print(f"| {label(peer, setting)} | {describe(job, theirs)} | {ratio:#.3g} | {verdict} |")
        if (matched := median_score(log.of(job, matched_label(peer)))) is not None:
            notes.append(f"In {peer.name}'s steps, Greenroom returns {rounded(matched)}.")
        if job.games and (score or 0) < (median_score(theirs) or 0):
            notes.append(f"Greenroom returns less than {peer.name}.")
            met = False
        if job.budget_steps:
            seconds = job.budget_steps / median_rate(theirs)
            notes.append(f"{peer.name} needs {seconds:,.0f} s for {job.budget_steps:,} steps.")
    notes += describe_limit(job, log)
    failures = [f"{who}: {why}" for (name, who), why in log.failures.items() if name == job.name]
    print("", *notes, *failures, sep="\n")
    return met and not failures


def median_rates(job: Job, peers: list[Peer], log: Log) -> bars.Rates:
    runs = {GREENROOM: log.of(job, GREENROOM)}
    for peer in peers:
        if (setting := best_setting(job, peer, log)) is not None:
            runs[peer.name] = log.of(job, label(peer, setting))
    return {trainer: median_rate(outcomes) for trainer, outcomes in runs.items() if outcomes}


def main() -> int:
    jobs = {job.name: job for job in JOBS}
    peers = {peer.name for job in JOBS for peer, _ in job.targets}
    parser = argparse.ArgumentParser(prog="bench/compare", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="JOB", help=f"by default all of: {', '.join(jobs)}")
    add("--rounds", type=int, default=3, help="each has a seed of its own (3)")
    add("--peers", nargs="*", choices=sorted(peers), default=peers, help="only these, or none")
    add("--log", type=Path, metavar="FILE", help="keep each outcome here, and skip those it has")
    add("--chart", type=Path, metavar="FILE", help="draw the rates here, as an SVG")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.names) - set(jobs)):
        parser.error(f"no job is called {', '.join(unknown)}; choose from {', '.join(jobs)}")
    chosen = [
        (jobs[name], [peer for peer, _ in jobs[name].targets if peer.name in arguments.peers])
        for name in arguments.names or jobs
    ]
    log = Log(arguments.log)
    os.environ["PYTHONPATH"] = str(harness.ROOT)  # Jobs name modules of examples/.
    for seed in range(1, arguments.rounds + 1):
        for job, rivals in chosen:
            run_round(job, rivals, seed, log)
    print(f"{harness.describe_machine()}. Figures are medians, and a speed-up is Greenroom's.")
    verdicts = [report(job, rivals, log) for job, rivals in chosen]
    if arguments.chart:
        rates = {job.name: median_rates(job, rivals, log) for job, rivals in chosen}
        arguments.chart.write_text(bars.draw(rates))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

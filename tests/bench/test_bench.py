"""The benchmarks' own bookkeeping. Nothing here runs a peer, or asserts a speed."""

import json
import shutil
import subprocess
import sys

import pytest
from driver import ROOT


def bench(name, *arguments, status=0):
    command = [sys.executable, ROOT / f"bench/{name}.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def contents(docs):
    return {path.name: path.read_text() for path in docs.rglob("*.*")}


@pytest.fixture
def docs(tmp_path):
    shutil.copytree(ROOT / "docs/results", tmp_path / "docs/results")
    shutil.copy(ROOT / "docs/results.md", tmp_path / "docs")
    return tmp_path / "docs"


def test_the_results_page_shows_the_stored_results(docs):
    shipped = contents(docs)
    for picture in docs.glob("results/*.svg"):
        picture.unlink()
    bench("learning", "--redraw", "--docs", docs)
    assert contents(docs) == shipped


def test_every_shipped_config_is_on_the_results_page():
    page = (ROOT / "docs/results.md").read_text()
    names = [path.stem for path in ROOT.glob("configs/*.yaml")]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_learning_redoes_one_row_and_reuses_its_runs(docs, tmp_path):
    before = contents(docs)
    arguments = ["recall-ppo", "--seeds", "7", "--docs", docs, "--runs", tmp_path / "runs"]
    # The untrained policy misses the target, and overrides keep it off the page.
    assert "missed" in bench("learning", *arguments, "--set", "stop.steps=1", status=1).stdout
    assert contents(docs) == before

    bench("learning", *arguments, status=1)
    after = contents(docs)
    changed = {name for name in after if after[name] != before.get(name)}
    assert changed - {"recall-ppo.svg"} == {"results.md", "recall-ppo.json"}
    (run,) = json.loads(after["recall-ppo.json"])["runs"]
    assert run["seed"] == 7
    assert run["steps"] < 1000


def test_compare_reports_medians_and_ratios_from_its_log(tmp_path):
    rates = {
        "Greenroom": [4000, 1000, 2000],
        "Greenroom, `--inline`": [1, 1, 1],
        "RLtools": [2500, 5000, 4000],
    }
    log = tmp_path / "log"
    with log.open("w") as file:
        for trainer, values in rates.items():
            for seed, rate in enumerate(values, 1):
                outcome = {"steps": 10_000, "rate": rate, "score": -150, "command_seconds": 1}
                record = {"job": "pendulum-sac", "trainer": trainer, "seed": seed}
                print(json.dumps(record | {"format_version": 1, "outcome": outcome}), file=file)
    table = bench("compare", "pendulum-sac", "--log", log, status=1).stdout
    assert "| Greenroom | 5.00 | 2.50 to 10.0 | 10,000 | -150 |" in table
    assert "| RLtools | 2.50 | 2.00 to 4.00 | 10,000 | -150 | 0.500 | 1, missed |" in table


@pytest.mark.parametrize("name", ["learning", "compare"])
def test_an_unknown_name_is_refused(name):
    assert "is called pong; choose from cartpole-" in bench(name, "pong", status=2).stderr

"""The benchmarks' own bookkeeping. Nothing here runs a peer, or asserts a speed."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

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


def test_learning_records_a_capped_image_run_and_a_finished_one(docs, tmp_path):
    page = docs / "results.md"
    if "bench/learning: images" not in page.read_text():
        page.write_text(f"{page.read_text()}\n<!-- bench/learning: images -->\n<!-- end -->\n")
    arguments = ["--images", "gems-ppo", "--docs", docs]
    bench("learning", *arguments, "--seeds=7", "--seconds=0.001", "--runs", tmp_path, status=1)
    stored = docs / "results/gems-ppo.json"
    (run,) = json.loads(stored.read_text())["runs"]
    assert (run["seed"], run["stopped_by"]) == (7, "stop.seconds=0.001")
    assert f"| {run['seconds']:.0f} | `stop.seconds=0.001` |" in page.read_text()

    stored.unlink()
    run_dir = tmp_path / "gems-ppo/seed-7"
    bench("learning", *arguments, "--record", run_dir, status=1)
    assert json.loads(stored.read_text())["runs"] == [run]

    assert (
        "holds no finished run" in bench("learning", *arguments, "--record", docs, status=1).stderr
    )
    config = run_dir / "config.yaml"
    config.write_text("env: cartpole\nalgorithm: ppo\n")
    assert "has env cartpole" in bench("learning", *arguments, "--record", run_dir, status=1).stderr


def write_log(path, job, rates):
    with path.open("w") as file:
        for trainer, values in rates.items():
            for seed, rate in enumerate(values, 1):
                outcome = {"steps": 10_000, "rate": rate, "score": -150, "command_seconds": 1}
                record = {"job": job, "trainer": trainer, "seed": seed}
                print(json.dumps(record | {"format_version": 1, "outcome": outcome}), file=file)
    return path


def test_compare_reports_medians_and_ratios_from_its_log(tmp_path):
    rates = {
        "Greenroom": [4000, 1000, 2000],
        "Greenroom, `--inline`": [1, 1, 1],
        "RLtools": [2500, 5000, 4000],
        "Rejax": [500, 400, 600],
    }
    log = write_log(tmp_path / "log", "pendulum-sac", rates)
    chart = tmp_path / "chart.svg"
    table = bench("compare", "pendulum-sac", "--log", log, "--chart", chart, status=1).stdout
    bars = ElementTree.parse(chart).findall("{*}rect[@x]")
    assert [int(bar.get("width")) for bar in bars] == [200, 50, 400]
    assert "| Greenroom | 5.00 | 2.50 to 10.0 | 10,000 | -150 |" in table
    assert "| RLtools | 2.50 | 2.00 to 4.00 | 10,000 | -150 | 0.500 | 1, missed |" in table
    assert "| Rejax | 20.0 | 16.7 to 25.0 | 10,000 | -150 | 4.00 | 3 |" in table


def test_compare_reports_the_limit_and_the_faster_peers_time(tmp_path):
    peer = f"Stable-Baselines3, threads: {len(os.sched_getaffinity(0))}, subprocesses:"
    rates = {
        "Greenroom": [450],
        f"{peer} false": [200],
        f"{peer} true": [250],
        'The limit, part: "arithmetic"': [750],
        'The limit, part: "emulator"': [3000],
    }
    log = write_log(tmp_path / "log", "pong-ppo", rates)
    report = bench("compare", "pong-ppo", "--rounds=1", "--log", log).stdout
    assert "| 1.80 | 1.8 |" in report
    assert "Stable-Baselines3 needs 1,000 s for 250,000 steps." in report
    assert "the limit is 600 steps/s, and Greenroom reaches 75% of it." in report


def test_the_limit_counts_the_nature_networks_arithmetic(greenroom, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench/peers")
    limit = importlib.import_module("at_the_limit")
    file = ROOT / "configs/bench/pong-ppo.yaml"
    config = json.loads(greenroom.run("check", "--config-only", "--json", file).stdout)
    layers = [20 * 20 * 32 * 256, 9 * 9 * 64 * 512, 7 * 7 * 64 * 576, 3136 * 512, 512 * 7]
    assert limit.layer_costs(config, actions=6) == layers
    assert limit.step_cost(config, actions=6) == 14 * sum(layers) - 4 * layers[0]


@pytest.mark.parametrize("name", ["learning", "compare"])
def test_an_unknown_name_is_refused(name):
    assert "is called pong; choose from cartpole-" in bench(name, "pong", status=2).stderr

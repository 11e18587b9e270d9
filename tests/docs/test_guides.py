"""The commands in the README and the manual work as they are written.

A block that cannot run here says why, in a line `<!-- not run: REASON -->` before it.
"""

import json
import re
import shutil
import sys

import pytest
from driver import BINARY, ROOT
from guides import PAGES, Checkout, blocks_of
from needs import need_games, need_module, need_program, need_torch

TUTORIAL = ROOT / "docs/tutorial.md"
EXPORTING = ROOT / "docs/exporting.md"
ALGORITHM = ROOT / "docs/your-algorithm.md"
NETWORK = ROOT / "docs/your-network.md"
GAMES = ROOT / "docs/games.md"
CURRICULA = ROOT / "docs/curricula.md"
OTHERS = [
    page
    for page in PAGES
    if page not in (TUTORIAL, EXPORTING, ALGORITHM, NETWORK, GAMES, CURRICULA)
    and any(not block.why_not_run for block in blocks_of(page, "sh"))
]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The README's run, which other pages build on. Inline, it is the same every time."""
    checkout = Checkout(tmp_path_factory.mktemp("first"))
    checkout.run(BINARY, "train", "--inline", "configs/cartpole-ppo.yaml", "run_dir=first")
    return checkout.folder / "first"


def checkout_for(page, folder, first_run):
    made = any("run_dir=runs/first" in b.text for b in blocks_of(page, "sh") if not b.why_not_run)
    if not made:
        shutil.copytree(first_run, folder / "runs/first")
    return Checkout(folder)


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.name)
def test_a_pages_commands_succeed(page, tmp_path, first_run):
    checkout = checkout_for(page, tmp_path, first_run)
    try:
        checkout.follow(page)
    finally:
        checkout.run("bash", "-c", "deploy/cluster down || true")


def test_the_tutorial_leads_from_a_simulator_to_a_policy_that_docks(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.train_in_full()
    files = re.findall(r"Save \w+ as `(\S+)`:\n\n```\w+\n(.*?)```", TUTORIAL.read_text(), re.S)
    for name, text in files:
        (tmp_path / name).write_text(text)

    printed = checkout.follow(TUTORIAL)
    assert printed.count("info/docked 1\n") == 2
    assert "Docked after" in printed
    summary = json.loads((tmp_path / "runs/dock/summary.json").read_text())
    assert summary["info/docked"] == 1
    assert summary["env_steps"] >= 60_000
    assert (tmp_path / "dock.onnx").exists()


def test_commands_that_cannot_run_here_have_real_flags(greenroom):
    text = "".join(b.text for page in PAGES for b in blocks_of(page, "sh") if b.why_not_run)
    lines = re.findall(
        r"(?m)^(greenroom|\./run|deploy/cluster) (\w+)(.*)", text.replace("\\\n", "")
    )
    assert len(lines) > 10
    for program, command, rest in lines:
        if program == "./run" and command in ("build", "exec", "install", "test", "wheel"):
            continue
        chosen = ROOT / program if program == "deploy/cluster" else BINARY
        process = greenroom.start(command, "--help", program=chosen)
        assert process.wait() == 0, process.output()
        assert [
            flag for flag in re.findall(r"--[\w-]+", rest) if flag not in process.output()
        ] == []


@pytest.mark.parametrize(("page", "example"), [(EXPORTING, "runtime"), (ALGORITHM, "algorithm")])
def test_a_guide_quotes_its_example(page, example):
    source = "".join(path.read_text() for path in (ROOT / "examples" / example).iterdir())
    quotes = blocks_of(page, "cpp") + blocks_of(page, "cmake")
    assert quotes
    for quote in quotes:
        assert " ".join(quote.text.split()) in " ".join(source.split())


def test_an_exported_policy_balances_the_pole_in_other_programs(tmp_path, first_run):
    need_program("c++")  # The system's, and not the compiler that built the library.
    checkout = checkout_for(EXPORTING, tmp_path, first_run)
    assert "The pole stood for 500 of 500 steps" in checkout.follow(EXPORTING)
    need_module("onnxruntime", checkout.environment, "onnx")
    assert checkout.run(sys.executable, "-c", blocks_of(EXPORTING, "python")[0].text) == "500.0\n"


def test_the_curriculum_guide_opens_the_lock(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.train_in_full()
    (tmp_path / "lock.yaml").write_text(blocks_of(CURRICULA, "yaml")[0].text)
    assert "info/success 1\n" in checkout.follow(CURRICULA)


def test_the_network_guide_leads_from_a_module_to_an_exported_policy(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.train_in_full()
    need_torch(checkout.environment)
    (tmp_path / "forage.yaml").write_text(blocks_of(NETWORK, "yaml")[0].text)
    module, script = blocks_of(NETWORK, "python")
    (tmp_path / "examples/encoder/attention.py").write_text("import torch\n" + module.text)
    checkout.follow(NETWORK)
    assert (
        json.loads(checkout.run(BINARY, "eval", "runs/forage", "--episodes=50", "--json"))[
            "mean_return"
        ]
        > 2
    )
    shutil.rmtree(tmp_path / "examples")
    checkout.run(sys.executable, "-c", script.text)


def test_the_games_guide_leads_from_a_game_to_an_opponent_that_wins(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.train_in_full()
    need_games(checkout.environment)
    (tmp_path / "nim.yaml").write_text(blocks_of(GAMES, "yaml")[0].text)
    wins = re.search(r"Against random: won (\d+)", checkout.follow(GAMES))[1]
    assert int(wins) > 170
    # From any heap, whoever always takes one stone soon leaves a win.
    game = f"yes 1 | {sys.executable} examples/nim.py nim.safetensors"
    endings = [checkout.run("bash", "-c", game).splitlines()[-1] for _ in range(5)]
    assert "You lose." in endings


def test_the_example_algorithm_is_built_and_learns(tmp_path):
    need_program("clang++")
    checkout = Checkout(tmp_path)
    checkout.environment["CXXFLAGS"] = "-Wall -Wextra -Werror"
    checkout.follow(ALGORITHM)
    own = "build-spo/bin/greenroom"
    assert json.loads(checkout.run(own, "eval", "runs/spo", "--json"))["mean_return"] > 475
    assert '"strayed"' in (tmp_path / "runs/spo/metrics.jsonl").read_text()

    # It goes on as a cluster, and its policy needs no program that knows the algorithm.
    steps = json.loads((tmp_path / "runs/spo/summary.json").read_text())["env_steps"]
    checkout.run(own, "train", "--resume", "runs/spo", f"stop.steps={steps + 2000}")
    assert json.loads((tmp_path / "runs/spo/summary.json").read_text())["env_steps"] > steps
    assert "Return" in checkout.run(BINARY, "eval", "runs/spo/policy.safetensors")

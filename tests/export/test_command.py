"""`greenroom export`, on stored runs."""

import shutil

import numpy as np
import policy_files
import pytest
from driver import ROOT
from needs import need_onnx


@pytest.fixture(autouse=True)
def stored_run(greenroom):
    shutil.copytree(ROOT / "tests/data/run-v1-table", greenroom.run_dir)


@pytest.mark.parametrize("checkpoint", ["latest", "best", "first"])
def test_an_exported_checkpoint_plays_as_it_did(greenroom, checkpoint):
    if checkpoint == "first":
        checkpoint = int(min(greenroom.run_dir.glob("checkpoints/0*")).stem)
    chosen = f"--checkpoint={checkpoint}"
    assert "Discrete(2)" in greenroom.run("export", "run", chosen, "-o", "a b.safetensors").stdout
    assert greenroom.evaluate("a b.safetensors") == greenroom.evaluate("run", chosen)


def test_a_plain_model_has_no_state_and_says_what_it_has(greenroom):
    lines = greenroom.run("export", "run", "--output=policy.onnx").stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [
        ["input", "obs:", "float32[batch,", "4]"],
        ["output", "action:", "int64[batch]"],
        ["output", "action.values:", "float32[batch,", "2]"],
    ]


def test_a_model_gives_its_learned_deviation(greenroom):
    source = ROOT / "tests/data/run-v1/policy.safetensors"
    greenroom.run("export", source, "--output=policy.onnx")
    session = need_onnx()[1].InferenceSession(greenroom.folder / "policy.onnx")
    found = session.run(["action.log_std"], {"obs": np.zeros((2, 3), "f")})[0]
    assert found.tolist() == [policy_files.read(source)[1]["log_std.value"].tolist()] * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run", "--output is required"),
        ("run --output=policy.pt", "must end in .safetensors or .onnx"),
        ("run --output=absent/policy.onnx", "there is no folder absent"),
        ("run --output=policy.onnx --checkpoint=123456789", "choose from latest, best"),
        ("run/policy.safetensors --output=policy.onnx --checkpoint=best", "needs a run folder"),
        (". --output=policy.onnx", "holds no run"),
        ("config.yaml --output=policy.onnx", "not a safetensors file"),
        ("run --checkpoint=best --output=run/policy.safetensors", "a run's own files"),
        ("run --output=run/checkpoints/best.safetensors", "a run's own files"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(greenroom, arguments, cause):
    def files():
        return {path: path.read_bytes() for path in greenroom.folder.glob("**/*.*")}

    before = files()
    assert cause in greenroom.run("export", *arguments.split(), status=2).stderr
    assert files() == before

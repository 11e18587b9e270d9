import json
import signal

import pytest
from driver import wait_for

SWEEP = ["sweep", "config.yaml", "--inline", "--jobs=2", "seed=1,2"]


def table_of(output):
    lines = output.split("\n\n")[1].splitlines()
    return [line.split()[:5] for line in lines[1:]]


def test_each_combination_is_trained_once_and_the_table_has_their_means(greenroom):
    words = [*SWEEP, "reset_options={pay: 1, x: [1, 2]},{pay: 2}", "stop.steps=300"]
    output = greenroom.run(*words).stdout
    assert "Training 4 of 4 runs, 2 at a time" in output
    rows = output.split("\n\n")[1].splitlines()[1:]
    assert [" ".join(row.split()[:-3]) for row in rows] == [
        "reset_options={pay: 1, x: [1, 2]} 2 3.000 +/- 0.000",
        "reset_options={pay: 2} 2 6.000 +/- 0.000",
    ]
    again = greenroom.run(*words).stdout
    assert "Training 0 of 4" in again
    assert table_of(again) == table_of(output)
    assert "another stop.steps" in greenroom.run(*words[:-1], "stop.steps=9", status=2).stderr


def test_it_goes_on_where_it_was_stopped(greenroom):
    words = [*SWEEP[:3], "--jobs=1", "seed=1,2", "env=cartpole", "stop.steps=1e12"]
    first = greenroom.run_dir / "seed=1"
    sweep = greenroom.start(*words)
    wait_for((first / "metrics.jsonl").exists)
    sweep.send_signal(signal.SIGINT)
    assert sweep.wait() == 0
    assert not (greenroom.run_dir / "seed=2").exists()

    sweep = greenroom.start(*words)
    for name in ("seed=1", "seed=2"):
        wait_for((greenroom.run_dir / name / "address").exists)
        greenroom.run("set", f"run/{name}", "stop.steps=1000")
    assert sweep.wait() == 0
    assert json.loads((first / "run.json").read_text())["incarnation"] == 2
    assert table_of(sweep.output())[0][:2] == ["all", "2"]


def test_a_run_that_fails_leaves_the_others(greenroom):
    done = greenroom.run(*SWEEP, "reset_options.pay=1,much", "stop.steps=100", status=1)
    assert "2 of the runs failed" in done.stderr
    assert [row[1:4] for row in table_of(done.stdout)] == [["2", "3.000", "+/-"], ["0", "of", "2"]]
    assert "'much'" in (greenroom.run_dir / "seed=1,reset_options.pay=much.log").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ppo.clip=0.1,-1", "stop.steps=1"], "ppo.clip must be"),
        (["ppo.clip=0.1,0.1", "stop.steps=1"], "comes twice"),
        (["ppo.clip=0.1,", "stop.steps=1"], "is empty"),
        (["seed=3", "stop.steps=1"], "given twice"),
        (["run_dir=a,b", "stop.steps=1"], "takes one value"),
        ([], "must end"),
    ],
)
def test_a_mistake_is_named_before_any_run_begins(greenroom, words, message):
    assert message in greenroom.run(*SWEEP, *words, status=2).stderr
    assert not greenroom.run_dir.exists()

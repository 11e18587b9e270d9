"""Data is read as it was meant, or refused with its fault."""

import json

import greenroom as package
import numpy as np
import pytest
from lessons import Dial, Lock

IQL = {"algorithm": "iql", "env": "python:lessons:Dial", "stop": {"updates": 20}}
CHECK = ["check", "algorithm=iql", "demonstrations=minari:shown-v0"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"rewards": [0, np.nan]}, "at step 1, 'rewards' holds nan"),
        ({"observations": np.full((3, 3), 1e300)}, "at step 0, 'obs' holds 1e"),
        ({"observations": np.zeros((2, 3))}, "'obs' has 2 entries, and should have 3"),
        ({"observations": np.zeros((3, 4))}, r"'obs' has the shape \(4,\)"),
        ({"actions": [[10], [0.5]]}, "at step 1, 'action' holds 0.5, which is outside its space"),
        ({"terminations": [True, True]}, "it terminates at step 0"),
        ({"rewards": None}, "it has no numbers for 'rewards'"),
        ({"actions": []}, "it has no steps"),
    ],
)
def test_a_fault_is_named_with_its_episode(train, greenroom, change, complaint):
    episodes = Dial().shown(4)
    episodes[2] |= change
    with pytest.raises(package.ConfigError, match=f"episode 2: {complaint}"):
        train(**IQL, demonstrations=episodes)
    assert not greenroom.run_dir.exists()


def test_lists_arrays_and_datasets_give_the_same_weights(train, greenroom, store, minari):
    episodes = Dial().shown(9)
    folder = store(episodes, Dial())
    dataset = minari.load_dataset("shown-v0")
    wide = [{key: np.array(part, float) for key, part in episode.items()} for episode in episodes]
    forms = [episodes, wide, dataset, list(dataset), "minari:shown-v0", folder, folder.parent]
    for number, form in enumerate(forms):
        train(**IQL, demonstrations=form, run_dir=f"run{number}")
    assert len({greenroom.weights(f"run{number}") for number in range(len(forms))}) == 1


def test_other_spaces_are_refused(greenroom, store):
    store(Lock.shown(), Lock())
    refusal = greenroom.run(*CHECK, "env=cartpole", status=2).stderr
    assert "minari:shown-v0" in refusal
    assert "Discrete(13)" in refusal


def test_a_cut_off_file_is_refused(greenroom, store):
    file = store(Lock.shown(), Lock()) / "main_data.hdf5"
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert "episode 0 cannot be read" in greenroom.run(*CHECK, status=2).stderr


def test_data_that_cannot_fit_is_refused_with_its_size(greenroom, store):
    store(Lock.shown(100), Lock())
    refusal = greenroom.run(*CHECK, "replay.max_bytes=10_000", status=2).stderr
    assert "its 100 episodes would take about" in refusal


def test_the_environment_that_a_dataset_names_is_never_made(greenroom, store):
    file = store(Dial().shown(3), Dial()) / "metadata.json"
    (greenroom.folder / "theirs.py").write_text("open('imported', 'w').close()")
    metadata = {
        key: value for key, value in json.loads(file.read_text()).items() if "_space" not in key
    }
    named = {"id": "Theirs-v0", "entry_point": "theirs:Env", "additional_wrappers": []}
    file.write_text(json.dumps(metadata | {"env_spec": json.dumps(named)}))
    assert "the config needs an env" in greenroom.run(*CHECK, status=2).stderr
    assert "3 episodes" in greenroom.run(*CHECK, "env=python:lessons:Dial").stdout
    assert not (greenroom.folder / "imported").exists()


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("algorithm=bc", "bc needs demonstrations"),
        ("algorithm=bc demonstrations=minari:absent-v0", "there is no Minari dataset in"),
        ("algorithm=bc demonstrations=absent-v0", "write minari:ID"),
        ("algorithm=bc demonstrations=x stop.steps=9", "end its run with stop.updates"),
        ("algorithm=bc demonstrations=x stop.return=9", "only with an env"),
        ("algorithm=iql demonstrations=x network.lstm=4", "use bc"),
        ("algorithm=ppo demonstrations=x env=cartpole", "clone them with algorithm: bc"),
    ],
)
def test_a_config_that_cannot_work_says_what_would(greenroom, keys, complaint):
    assert complaint in greenroom.run("check", *keys.split(), status=2).stderr

import functools

import greenroom as package
import pytest
from needs import need_module


@pytest.fixture(autouse=True)
def _as_a_user(greenroom, monkeypatch):
    """The package and the commands then see the same folders."""
    need_module("minari", greenroom.environment, "datasets")
    greenroom.environment["MINARI_DATASETS_PATH"] = str(greenroom.folder / "datasets")
    monkeypatch.chdir(greenroom.folder)
    for name in ("GREENROOM_BINARY", "XDG_STATE_HOME", "PYTHONPATH", "MINARI_DATASETS_PATH"):
        monkeypatch.setenv(name, greenroom.environment[name])


@pytest.fixture
def train():
    return functools.partial(package.train, inline=True, quiet=True, run_dir="run")


@pytest.fixture
def minari():
    need_module("minari", tools="datasets")
    import minari

    return minari


@pytest.fixture
def store(minari):
    """Writes episodes of lessons.play with Minari itself, and returns the dataset's data folder."""
    import numpy as np

    def write(episodes, env, name="shown-v0"):
        buffers = [
            minari.data_collector.EpisodeBuffer(
                **{key: part if key == "infos" else np.array(part) for key, part in episode.items()}
            )
            for episode in episodes
        ]
        with pytest.warns(UserWarning, match="None"):
            dataset = minari.create_dataset_from_buffers(
                name,
                buffers,
                observation_space=env.observation_space,
                action_space=env.action_space,
            )
        return dataset.storage.data_path

    return write

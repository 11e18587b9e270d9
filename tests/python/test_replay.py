"""The replay client, against the server."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from driver import ROOT, wait_for
from greenroom import ConfigError, ReplayClient, ReplayError, serve_replay
from needs import need_program


def test_the_packages_schema_is_that_of_the_proto_files(tmp_path):
    flags = ["-Iproto", "--include_imports", f"-o{tmp_path / 'fresh'}"]
    subprocess.run(
        [need_program("protoc"), *flags, "greenroom/v1/replay.proto"], cwd=ROOT, check=True
    )
    kept = (ROOT / "python/greenroom/replay/schema.binpb").read_bytes()
    assert kept == (tmp_path / "fresh").read_bytes(), "channel.py says how to renew it"


def test_a_client_says_what_to_install():
    script = "import sys; sys.modules['google.protobuf'] = None\n"
    script += "import greenroom; greenroom.ReplayClient('unix:absent')"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "python", capture_output=True)
    assert done.stderr.endswith(b"pip install grpcio protobuf\n")


def test_arrays_come_back_as_they_went_in():
    random = np.random.default_rng(1)
    chunk = {
        "obs/camera": random.integers(0, 255, (3, 1, 1000, 2000), np.uint8),  # Past gRPC's 4 MB.
        "action": np.int32([[-5], [2**31 - 1]]),
        "reward": np.float16([[0.5], [-2]]),
        "précis": random.normal(size=(2, 1, 3, 2)).transpose(0, 1, 3, 2),
        "done": [[False], [True]],
    }
    with serve_replay({"t": {"length": 2}}) as replay:
        assert replay.size("t") == 0
        replay.insert("t", chunk)
        sample = replay.sample("t", 1)
    assert sample.columns.keys() == chunk.keys()
    for name, values in chunk.items():
        np.testing.assert_array_equal(sample[name], values)
        assert sample[name].flags.writeable
    dtypes = [sample[name].dtype for name in chunk]
    assert dtypes == ["uint8", "int64", "float32", "float64", "uint8"]


def test_priorities_set_probabilities_and_weights():
    with serve_replay({"t": {"sampler": "prioritized", "alpha": 0.5}}) as replay:
        replay.insert("t", {"name": [[0, 1, 2, 3]]}, priorities=[[1, 4, 9, 0]])
        sample = replay.sample("t", 500)
        names = sample["name"][0]
        assert sample.probabilities == pytest.approx((names + 1) / 6)
        assert sample.weights() == pytest.approx(1 / (names + 1))
        replay.update_priorities(sample, names == 1)
        assert set(replay.sample("t", 50)["name"][0]) == {1}


@pytest.mark.parametrize("terminated", [False, True])
def test_an_episode_gives_an_item_for_each_step(terminated):
    table = {"length": 2, "frame_stack": 2, "transitions": True}
    with serve_replay({"t": table | {"sampler": "fifo", "max_times_sampled": 1}}) as replay:
        steps = [10, 11, 12, 13], [0, 1, 0], [1, 2, 4]
        replay.insert_episode("t", *steps, terminated=terminated, length=2, frame_stack=2)
        assert replay.size("t") == 3
        sample = replay.sample("t", 3)
    assert sample["obs"].tolist() == [
        [[10, 10], [10, 11], [11, 12]],
        [[11, 12], [12, 13], [12, 13]],
    ]
    assert sample["reward"].T.tolist() == [[1, 2], [2, 4], [4, 0]]
    assert sample["terminated" if terminated else "truncated"].T.tolist() == [
        [0, 0],
        [0, 1],
        [1, 0],
    ]
    assert not sample["truncated" if terminated else "terminated"].any()


def test_threads_share_a_client_and_a_folder_keeps_the_items():
    tables = {"t": {"min_size": 40}}
    with serve_replay(tables, folder="kept") as replay, ThreadPoolExecutor(5) as pool:
        waiting = pool.submit(replay.sample, "t", 2)
        list(pool.map(lambda i: replay.insert("t", {"x": [[i]]}), range(40)))
        assert waiting.result().table_size == 40
    with serve_replay(tables, folder="kept") as replay:
        assert replay.size("t") == 40


def test_mistakes_are_named():
    with pytest.raises(ConfigError, match="capacty"), serve_replay({"t": {"capacty": 1}}):
        pass
    with serve_replay({"t": {}, "slow": {"min_size": 5}}) as replay:
        with pytest.raises(ReplayError, match="is empty"):
            replay.sample("t", 1)
        with pytest.raises(TimeoutError, match="min_size"):
            replay.sample("slow", 1, timeout=0.2)
        with pytest.raises(ReplayError, match="no such table"):
            replay.size("other")
        with pytest.raises(TypeError, match="must hold numbers"):
            replay.insert("t", {"x": [["text"]]})
        with pytest.raises(ReplayError, match="one row more"):
            replay.insert("t", {"obs": [[1], [2]], "x": [[1], [2]]})
        with pytest.raises(ValueError, match="with 1 rewards, 'obs' has shape"):
            replay.insert_episode("t", [1], [1], [1], terminated=True)
        replay.insert("t", {"x": [[1]]})
        with pytest.raises(ReplayError, match="priority"):
            replay.update_priorities(replay.sample("t", 1), [np.nan])


def test_tls_and_the_token_are_both_checked(greenroom):
    for folder in ("keys", "other"):
        greenroom.run("credentials", folder)
    keys, other = greenroom.folder / "keys", greenroom.folder / "other"

    def refusal(credentials):
        with (
            ReplayClient(replay.address, credentials) as stranger,
            pytest.raises(ReplayError) as caught,
        ):
            stranger.size("t")
        return str(caught.value)

    with serve_replay({"t": {}}, credentials=keys) as replay:
        assert replay.size("t") == 0
        assert "if it has TLS" in refusal(None)
        assert "certificate verify failed" in refusal(other).lower().replace("_", " ")
        (other / "ca.pem").write_bytes((keys / "ca.pem").read_bytes())
        assert "refused the token" in refusal(other)


def test_demonstrations_join_a_live_runs_table(greenroom):
    greenroom.write_config(
        "env: cartpole\nalgorithm: dqn\nactors: 1\nenvs_per_actor: 1\ndqn: {n_step: 3}\n"
        "env_args: {step_seconds: 0.05}\nreplay: {min_size: 2}\n"
    )
    greenroom.start("train", "config.yaml")
    wait_for(greenroom.updates)
    with ReplayClient.of_run("run") as replay:
        steps = np.full((5001, 4), 0.125), np.ones(5000, int), np.ones(5000)
        replay.insert_episode("transitions", *steps, terminated=True, length=3)
        assert (replay.sample("transitions", 100)["obs"] == 0.125).mean() > 0.5
    before = greenroom.updates()
    wait_for(lambda: greenroom.updates() > before)

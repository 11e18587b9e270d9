"""The real TensorBoard shows what metrics.jsonl holds."""

import pytest
from driver import wait_for
from needs import need_program
from served import get_json, printed

CONFIG = """
env: python:simulators:Counter
log_info: [won]
algorithm: ppo
envs_per_actor: 2
eval: {every_steps: 500, episodes: 1}
"""
NOT_SCALARS = {"format_version", "incarnation", "env_steps"}


def test_it_reads_a_run_that_was_resumed(greenroom):
    tensorboard = need_program("tensorboard")
    greenroom.write_config(CONFIG)
    greenroom.train("--inline", "report_seconds=1e-9", "stop.steps=2000")
    greenroom.run("train", "--resume", "run", "stop.steps=4000")
    assert len(list(greenroom.run_dir.glob("tensorboard/events.out.tfevents.*"))) == 2

    expected = {}
    for line in greenroom.metrics():
        for key in line.keys() - NOT_SCALARS:
            point = [line["env_steps"], pytest.approx(line[key], rel=1e-6)]
            expected.setdefault(key, []).append(point)
    assert {line["incarnation"] for line in greenroom.metrics()} == {1, 2}
    assert {"mean_return", "eval_return", "info/won", "loss"} < expected.keys()

    greenroom.environment["TMPDIR"] = str(greenroom.folder)
    flags = ["--logdir=.", "--host=127.0.0.1", "--port=0", "--load_fast=false"]
    server = greenroom.start(*flags, "--reload_interval=1", program=tensorboard)
    port = printed(server, r"TensorBoard \S+ at http://[^:]+:(\d+)/")
    url = f"http://127.0.0.1:{port}/data/plugin/scalars/"

    def tags():
        return get_json(url + "tags").get("run/tensorboard", {}).keys()

    def points(tag):
        scalars = get_json(url + "scalars", run="run/tensorboard", tag=tag)
        return [[step, value] for _, step, value in scalars]

    wait_for(lambda: tags() >= expected.keys())
    wait_for(lambda: all(len(points(tag)) >= len(expected[tag]) for tag in expected))
    assert {tag: points(tag) for tag in tags()} == expected

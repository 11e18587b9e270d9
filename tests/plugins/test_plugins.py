"""Simulators in shared libraries."""

import os
import shutil
import signal
import subprocess

import pytest
from driver import ROOT, is_alive, wait_for
from needs import need_program
from PIL import Image


def compile_faulty(folder, *flags):
    source = ROOT / "tests/plugins/faulty.c"
    command = ["clang", "-std=c99", "-shared", "-fPIC", f"-I{ROOT / 'include'}", *flags, source]
    need_program("clang")
    subprocess.run([*command, "-o", folder / "hall.so"], check=True)


@pytest.fixture
def hall(greenroom):
    compile_faulty(greenroom.folder)
    greenroom.write_config("env: plugin:hall.so\nalgorithm: ppo\n")
    return greenroom


def test_the_example_builds_outside_the_tree_and_is_learned(greenroom):
    folder = greenroom.folder
    shutil.copytree(ROOT / "examples/plugin", folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "include", folder / "prefix/include")
    flags = [f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"]
    flags += ["-GNinja", f"-DCMAKE_C_COMPILER={need_program('clang')}"]
    subprocess.run([need_program("cmake"), "-S", folder, "-B", folder, *flags], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)

    assert "States for tree search: yes" in greenroom.run("check", "puck.yaml").stderr
    assert (
        "from 0 to 1" in greenroom.run("check", "puck.yaml", "env_args.friction=2", status=2).stderr
    )
    greenroom.run("train", "puck.yaml", "run_dir=run")
    result = greenroom.evaluate("run", "--video=puck.gif")
    assert result["info/parked"] >= 0.8
    assert Image.open(folder / "puck.gif").n_frames == result["lengths"][0] + 1
    assert greenroom.evaluate("run", "envs_per_actor=1")["returns"] == result["returns"]

    refusal = greenroom.run("eval", "run/policy.safetensors", status=2).stderr
    assert "add env=plugin:libpuck.so" in refusal


def test_leaves_masks_and_the_time_limit_reach_training(hall):
    spaces = hall.run("check", "config.yaml").stdout
    assert "time: Box(0, 4, float32[]), lamp: Discrete(2)}" in spaces
    assert "a new hall" not in spaces
    hall.train("--inline", "stop.steps=10_000")
    assert hall.evaluate("run")["returns"] == [4] * 10
    assert hall.evaluate("run", "max_episode_steps=6")["lengths"] == [6] * 10
    assert "has no render" in hall.run("eval", "run", "--video=a.gif", status=2).stderr


@pytest.mark.parametrize("victim", ["train", "actor"])
def test_what_a_plugin_starts_in_an_actor_does_not_outlive_a_kill(hall, victim):
    train = hall.start_training("env_args.fault=helper", "envs_per_actor=1", actors=1)
    (actor,) = hall.pids("actor")
    helpers = [int(pid) for pid in (hall.folder / "helpers").read_text().split()]
    own = [pid for pid in helpers if os.getpgid(pid) == actor]
    try:
        assert own
        os.kill(actor if victim == "actor" else train.pid, signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, own)))
    finally:
        hall.kill_all()
        for pid in filter(is_alive, map(int, (hall.folder / "helpers").read_text().split())):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("setting", "status", "cause"),
    [
        ("env_args.fault=rank", 2, "obs/time: its rank must be from 0 to 4"),
        ("env_args.fault=mask", 2, "must be a byte for each of 7 choices"),
        ("env_args.fault=locked", 2, "allows no action"),
        ("env_args.fault=nan", 2, "NaN or infinite observation at step 2"),
        ("env_args.fault=choice", 2, "'obs/lamp' holds 2, which is not in Discrete(2)"),
        ("env_args.fault=bounds", 0, "warning: element 0 of 'obs/time' was 9"),
        ("action_masks=false", 2, "of its episode: that door is locked"),
        ("log_info=[won]", 2, "log_info needs the plugin to have info"),
        ("reset_options.pay=1", 2, "needs the plugin to have set_reset_options"),
        ("env=plugin:absent.so", 2, "cannot load ./absent.so"),
        ("env=plugin:config.yaml", 2, "cannot load ./config.yaml"),
        ("env=plugin:", 2, "write it as plugin:PATH"),
    ],
)
def test_check_names_each_fault(hall, setting, status, cause):
    assert cause in hall.run("check", "config.yaml", setting, status=status).stderr


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("-DVERSION=3", "needs a newer Greenroom"), ("-Dgreenroom_plugin=other", "does not define")],
)
def test_a_library_that_is_not_ours_is_refused(hall, flag, cause):
    compile_faulty(hall.folder, flag)
    assert cause in hall.run("check", "config.yaml", status=2).stderr


def test_a_plugin_has_stages_sums_and_hidden_leaves(hall):
    compile_faulty(hall.folder, "-DOPTIONS")
    keys = ["curriculum=[{reset_options: {pay: 7}, until: {steps: 500}}]", "log_info_sum=[pay]"]
    keys += ["network.critic_only=[lamp]", "ppo.rollout_steps=8", "stop.steps=1000", "--inline"]
    assert hall.train(*keys)["info_sum/pay"] == 0
    assert hall.metrics()[0]["info_sum/pay"] == 4 * 7
    refusal = hall.run("check", "config.yaml", "reset_options.other=1", status=2).stderr
    assert "it takes only pay" in refusal


def test_a_plugin_of_the_first_version_loads_and_takes_no_options(hall):
    compile_faulty(hall.folder, "-DOPTIONS", "-DVERSION=1")
    assert "obs/lamp" not in hall.run("check", "config.yaml", "network.ignore=[lamp]").stdout
    assert "needs the" in hall.run("check", "config.yaml", "reset_options.pay=1", status=2).stderr

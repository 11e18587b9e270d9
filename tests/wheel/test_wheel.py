"""A real wheel, from `tools/gpu-check pack`. tools/try-installs tries whole installs."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from driver import FAKE_DRIVER, ROOT, Greenroom, wait_for
from needs import TOOLS, lacks, need_module


def output_of(*words, **options):
    result = subprocess.run(words, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel():
    named = os.environ.get("GREENROOM_TEST_WHEEL")
    return Path(named) if named else lacks("needs a wheel, named by GREENROOM_TEST_WHEEL")


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    """It has the wheel and nothing else, not even numpy."""
    folder = tmp_path_factory.mktemp("wheel") / "a venv"
    output_of(sys.executable, "-m", "venv", folder)
    output_of(folder / "bin/python", "-m", "pip", "install", "--no-index", "--no-deps", wheel)
    return folder


class User(Greenroom):
    """Has not activated the venv."""

    def __init__(self, folder, venv):
        super().__init__(folder)
        self.venv = venv
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder)}

    def start(self, *arguments, program="greenroom", **options):
        return super().start(*arguments, program=self.venv / "bin" / program, **options)

    def add_torch(self):
        need_module("torch", self.environment, tools="torch")

    def add_numpy_and_gymnasium(self):
        packages = Path(pytest.__file__).parents[1]
        self.environment["PYTHONPATH"] += f":{packages}"


@pytest.fixture
def bare(venv, tmp_path):
    user = User(tmp_path, venv)
    yield user
    user.kill_all()


@pytest.fixture
def user(bare):
    bare.add_torch()
    return bare


def test_it_is_small_and_stands_on_torch(wheel):
    assert wheel.name.endswith("-py3-none-manylinux_2_34_x86_64.whl")
    assert wheel.stat().st_size <= 50 << 20
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata = archive.read(next(name for name in names if name.endswith("/METADATA"))).decode()
        libraries = archive.read(next(name for name in names if name.endswith("/LIBRARIES")))
    assert re.search(r"(?m)^Requires-Dist: torch<2.12,>=2.11$", metadata)
    assert [name for name in names if re.search("/lib(torch|c10|cudart|nccl)", name)] == []
    assert b"libgrpc " in libraries


def test_its_programs_look_for_libraries_only_inside_it(venv):
    (home,) = venv.glob("lib/*/site-packages/greenroom_programs")
    files = [file for file in home.glob("[bl]i[nb]/*") if file.name != "greenroom-learner"]
    assert len(files) > 20
    for file in files:
        paths = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", output_of("readelf", "-d", file))
        assert all(path.startswith("$ORIGIN") for each in paths for path in each.split(":")), file
    loaded = re.findall(r"=> (.*) \(", output_of("ldd", home / "bin/greenroom", env={}))
    others = {Path(path).name.partition(".")[0] for path in loaded if str(home) not in path}
    assert others <= {"libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libz"}


def test_without_torch_training_gets_one_message_and_leaves_nothing(bare):
    for command in ("train", "learner"):
        (line,) = bare.run(command, "config.yaml", status=2).stderr.splitlines()
        assert "a learner needs torch" in line
    assert not bare.run_dir.exists()
    assert "cartpole-ppo" in bare.run("train", "--help").stdout


def test_a_torch_without_its_dependencies_gets_a_message(bare, tmp_path):
    (tmp_path / "site/torch/lib").mkdir(parents=True)
    (tmp_path / "site/torch/__init__.py").touch()
    (tmp_path / "site/torch/version.py").write_text("__version__ = '2.11.0'\n")
    bare.environment["PYTHONPATH"] = str(tmp_path / "site")
    assert "it lacks libc10.so" in bare.run("train", "config.yaml", status=2).stderr


def test_actors_and_replay_need_no_other_package(bare):
    members = [bare.start(role, "--learner", "run") for role in ("actor", "replay")]
    bare.add_torch()
    bare.run("learner", "catch-impala", "run_dir=run", "stop.steps=1000")
    assert [member.wait() for member in members] == [0, 0]
    assert bare.summary()["env_steps"] >= 1000


def test_simulators_get_the_venvs_python_and_none_of_torchs_libraries(user):
    user.add_numpy_and_gymnasium()
    (user.folder / "task.py").write_text(
        "import gymnasium, os, sys\n"
        "def make():\n"
        "    print(sys.prefix, os.environ.get('LD_LIBRARY_PATH'), file=open('seen', 'a'))\n"
        "    return gymnasium.make('CartPole-v1')\n"
    )
    user.train("--inline", "env=python:task:make", "stop.steps=500")
    assert set((user.folder / "seen").read_text().splitlines()) == {f"{user.venv} None"}


def test_images_are_learned_from_beside_libtorchs_own_onednn(user):
    user.environment |= {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(user.folder / "bound")}
    user.run("train", "--inline", "catch-impala", "run_dir=run", "stop.steps=500")
    bound = "".join(file.read_text() for file in user.folder.glob("bound.*"))
    binding = r"binding file .*/libdnnl.so.3 \[0\] to .*/(\S+) \[0\]: .* symbol `\w*dnnl"
    assert set(re.findall(binding, bound)) == {"libdnnl.so.3"}


def test_the_python_package_trains_with_the_wheels_programs(user):
    user.add_numpy_and_gymnasium()
    script = "import greenroom; greenroom.train('cartpole-ppo', run_dir='run', stop={'steps': 500})"
    process = user.start("-c", script, program="python")
    assert process.wait() == 0, process.output()
    assert user.summary()["env_steps"] >= 500


def test_a_driver_that_is_too_old_is_an_error(user):
    user.environment["LD_LIBRARY_PATH"] = str(FAKE_DRIVER)
    error = user.run("train", "config.yaml", status=2).stderr
    assert "driver is for CUDA 12.2, and the learner's torch for 13.0" in error
    assert not user.run_dir.exists()
    assert user.train("device=cpu", "stop.steps=500")["env_steps"] >= 500


def test_the_deploy_script_starts_a_cluster(user):
    words = ["deploy/cartpole", "run_dir=run", "actors=1", "stop.steps=2000"]
    up = user.start("up", *words, program="greenroom-cluster")
    try:
        assert up.wait() == 0, up.output()
        wait_for((user.run_dir / "finished").exists)
    finally:
        user.start("down", program="greenroom-cluster").wait()
    assert user.summary()["stop_reason"] == "steps"


def test_what_ssh_and_slurm_are_sent_trains_with_no_python_package(user):
    (home,) = user.venv.glob("lib/*/site-packages/greenroom_programs")
    user.environment["PYTHONPATH"] += f":{home}/share/greenroom/deploy"
    script = (
        "import launcher.build as b, pathlib; b.find_build(True, False).copy_to(pathlib.Path())"
    )
    sending = user.start("-c", script, program="python")
    assert sending.wait() == 0, sending.output()
    words = ["env=catch", "algorithm=impala", "run_dir=run", "stop.steps=500"]
    output_of(user.folder / "bin/greenroom", "train", *words, cwd=user.folder, env={})
    assert user.summary()["env_steps"] >= 500
    output_of("rm", "-r", user.folder / "lib")


def test_gpu_check_runs_its_cases_on_the_cpu(wheel, tmp_path):
    command = [ROOT / "tools/gpu-check", "--cpu", "--wheel", wheel, "--only=lstm,updates-mlp"]
    variables = os.environ | {"PYTHONPATH": str(TOOLS / "torch")}
    assert "2 of 2 passed" in output_of(sys.executable, *command, cwd=tmp_path, env=variables)
    lstm, updates = map(json.loads, (tmp_path / "gpu-results/results.jsonl").open())
    assert lstm["return"] >= 0.7
    assert updates["ratio"] == round(updates["eager"] / updates["pytorch"], 2)

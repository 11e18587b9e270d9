"""`cmake --install` of this build. tools/try-installs tries whole installs, from source."""

import json
import os
import re
import subprocess

import pytest
from driver import BINARY, ROOT, wait_for

PROGRAMS = [
    "greenroom",
    *(f"greenroom-{role}" for role in ["actor", "learner", "replay"]),
]


def output_of(*words, **options):
    result = subprocess.run(words, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is installed in one place, and used from another."""
    first = tmp_path_factory.mktemp("install") / "first"
    output_of("cmake", "--install", BINARY.parents[1], "--prefix", first)
    return first.rename(first.with_name("my prefix"))


@pytest.fixture
def run(prefix, tmp_path):
    """Runs one of its programs in an empty folder, with no variable that could help."""

    def run_program(name, *arguments):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return output_of(prefix / name, *arguments, cwd=tmp_path, env=environment)

    return run_program


def test_it_trains_evaluates_and_exports_from_the_config_that_its_help_names(prefix, run):
    page = run("bin/greenroom", "--help")
    assert f"configs are in {prefix}/" in page
    config = re.search(r"greenroom train (\S+)", page)[1]
    run("bin/greenroom", "train", config, "run_dir=run", "stop.steps=2000")
    assert json.loads(run("bin/greenroom", "eval", "run", "--json"))["episodes"] == 10
    assert "Wrote" in run("bin/greenroom", "export", "run", "--output=policy.onnx")


def test_its_deploy_scripts_find_its_programs(prefix, run, tmp_path):
    config = prefix / "share/greenroom/configs/deploy/cartpole.yaml"
    short = ["actors=1", "stop.steps=2000"]
    run("bin/greenroom-cluster", "up", config, "run_dir=cluster", *short)
    try:
        wait_for((tmp_path / "cluster/finished").exists)
    finally:
        run("bin/greenroom-cluster", "down")
    run("share/greenroom/deploy/roles.sh", config, "roles", "1", *short)
    assert (tmp_path / "roles/finished").exists()


def test_it_holds_all_that_a_cluster_is_made_from(prefix):
    for name in ["deploy/cluster", "deploy/Dockerfile", "deploy/helm/greenroom/files/remover.py"]:
        copy = prefix / "share/greenroom" / name
        assert copy.exists()
        assert os.access(copy, os.X_OK) == os.access(ROOT / name, os.X_OK), name


def test_nothing_in_it_leads_back_to_the_checkout(prefix):
    texts = [path.read_text() for path in prefix.glob("lib/cmake/greenroom/*")]
    for program in [*(f"bin/{name}" for name in PROGRAMS), "lib/libgreenroom_runtime.so"]:
        texts.append(output_of("ldd", prefix / program))
    assert [text for text in texts if f"{ROOT}/" in text or "not found" in text] == []


def test_programs_load_no_library_from_the_working_folder(prefix, tmp_path):
    (tmp_path / "libc.so.6").write_text("not a library")
    for program in (BINARY, prefix / "bin/greenroom"):
        assert output_of(program, "--version", cwd=tmp_path)


def test_the_runtime_needs_neither_grpc_nor_libtorch(prefix):
    libraries = output_of("ldd", prefix / "lib/libgreenroom_runtime.so")
    assert "libhwy" in libraries
    assert not re.search("grpc|protobuf|torch|libc10|libssl|yaml|dnnl", libraries)


def test_cmake_finds_it_with_no_other_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user C)\n"
        "find_package(greenroom 0.1 REQUIRED)\n"
        f'add_library(puck MODULE "{prefix}/share/greenroom/examples/plugin/puck.c")\n'
        "target_link_libraries(puck greenroom::plugin m)\n"
        "add_custom_target(ask ALL greenroom::greenroom --help)\n"
    )
    output_of("cmake", "-GNinja", "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    assert "SUBCOMMANDS" in output_of("cmake", "--build", tmp_path / "build")
    assert (tmp_path / "build/libpuck.so").exists()


def test_there_is_one_version(prefix, run):
    version = re.search(r"greenroom VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert {run(f"bin/{name}", "--version") for name in PROGRAMS} == {version + "\n"}
    for name in ("packaging/recipe.yaml", "pyproject.toml", "python/pyproject.toml"):
        assert re.search(rf'version(:| =) "{version}"', (ROOT / name).read_text()), name


def test_the_recipe_builds_with_the_pinned_libraries():
    pinned = (ROOT / "environment.yml").read_text().partition("# Build")[0]
    recipe = (ROOT / "packaging/recipe.yaml").read_text()
    for name, version in re.findall(r"- ([\w-]+)=([\d.]+)", pinned):
        assert f"- {name} {version}.*" in recipe


def test_every_command_has_help_with_an_example(greenroom):
    listing = greenroom.run("--help").stdout.partition("SUBCOMMANDS:")[2].partition("START")[0]
    commands = re.findall(r"(?m)^  (\w+) ", listing)
    assert len(commands) >= 14
    for command in commands:
        page, _, examples = greenroom.run(command, "--help").stdout.partition("EXAMPLES:")
        assert f"greenroom {command} " in examples
        assert [flag for flag in re.findall(r" (--\w+)", examples) if flag not in page] == []

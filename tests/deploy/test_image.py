"""What can be tested of the Dockerfile with no engine to build it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import User
from driver import ROOT
from needs import lacks, need_program
from stand_in import StandIn

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
# It is called as `micromamba create --yes --quiet --prefix FOLDER --file FILE`.
INSTALLER = """\
#!/bin/sh -e
mkdir -p "$5/bin"
cp "$7" "$5/installed.yml"
ln -s /usr/bin/echo "$5/bin/cmake"
ln -s "$PWD/bin/pip-only" "$5/bin/python"
"""
# It is called as `python -m pip install ... --target FOLDER REQUIREMENT`.
PIP = """\
#!/bin/sh -e
while [ "$1" != --target ]; do shift; done
mkdir -p "$2/torch"
printf "# $3\\ncuda = '13.0'\\n" >"$2/torch/version.py"
"""


@pytest.fixture
def context(tmp_path):
    """The files that .dockerignore lets through."""
    for name in re.findall(r"(?m)^!(.*)$", (ROOT / ".dockerignore").read_text()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)
    return tmp_path


def test_the_context_holds_all_that_the_build_reads(context):
    for line in re.findall(r"(?m)^COPY ([^-].*) \S+$", DOCKERFILE):
        assert all((context / source).exists() for source in line.split())
    if not Path(sys.prefix, "bin/clang++").exists():
        lacks("needs the project's pinned environment")
    # The real script, but for a cmake that only says what it would compile.
    (context / "bin").mkdir()
    real = need_program("cmake")
    (context / "bin/cmake").write_text(
        f'#!/bin/sh\n[ "$1" = --build ] && exec "{real}" "$@" -- -t commands\nexec "{real}" "$@"\n'
    )
    (context / "bin/cmake").chmod(0o755)
    environment = {"CONDA_PREFIX": sys.prefix, "PATH": f"{context}/bin:{sys.prefix}/bin:/usr/bin"}
    result = subprocess.run(
        ["deploy/image/compile.sh"], cwd=context, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "-o bin/greenroom-learner" in result.stdout


@pytest.mark.parametrize(("variant", "preset"), [("cpu", "conda"), ("cuda", "cuda")])
def test_each_variant_gets_its_libtorch_and_its_preset(context, variant, preset):
    """The Dockerfile's own commands, with an installer that installs only an echoing cmake."""
    (context / "bin").mkdir()
    for name, text in {"micromamba": INSTALLER, "pip-only": PIP}.items():
        (context / "bin" / name).write_text(text)
        (context / "bin" / name).chmod(0o755)
    commands = re.findall(r"(?m)^RUN (\[ .*|\./run .*?)(?: \\)?$", DOCKERFILE)
    assert len(commands) == 3

    def build(chosen):
        variables = {"PATH": f"{context}/bin:/usr/bin", "HOME": str(context), "VARIANT": chosen}
        script = ["sh", "-ec", "\n".join(commands)]
        return subprocess.run(script, cwd=context, env=variables, capture_output=True, text=True)

    assert "must be cpu or cuda" in build("rocm").stdout
    built = build(variant)
    assert f"--preset {preset} " in built.stdout, built.stderr
    installed = "".join(file.read_text() for file in context.rglob("installed.yml"))
    torches = [file.read_text() for file in context.glob(".cache/**/version.py")]
    assert ("cuda-nvcc" in installed) == ("torch==2.11" in "".join(torches)) == (variant == "cuda")


def test_the_images_gymnasium_is_the_pinned_one():
    pinned = (ROOT / "environment.yml").read_text()
    assert "gymnasium==" + re.search(r"gymnasium=(\S+)", pinned)[1] in DOCKERFILE


def test_image_builds_with_the_listed_files_and_setup(tmp_path):
    user = User(tmp_path)
    for name in ("task/a.py", "task/env/pyvenv.cfg", "task/.git/HEAD", "runs/old/x", "../far.py"):
        (user.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (user.folder / name).touch()
    (user.folder / "task/loop").symlink_to(user.folder)
    user.configure({"files": [".", "../far.py"], "setup": "pip list"})
    found = []

    def answer(words):
        context = Path(words[-2].removeprefix("--build-context=environment="))
        found.extend(str(p.relative_to(context)) for p in context.rglob("*") if p.is_file())
        return 0, (context / "greenroom-setup.sh").read_bytes()

    with StandIn(["docker"], answer) as docker:
        user.environment["PATH"] = docker.first_on("/usr/bin")
        built = user.cluster("image", "pole.yaml", "--tag=mine:1", "--variant=cuda")
    assert built.stdout == "pip list"
    assert sorted(found) == ["far.py", "greenroom-setup.sh", "pole.yaml", "task/a.py"]
    assert {"--tag=mine:1", "--build-arg=VARIANT=cuda", str(ROOT)} <= set(docker.calls[0])

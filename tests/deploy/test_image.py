"""What goes into an image. test_compose.py and test_kubernetes.py build and run one."""

import re
import shutil
import subprocess

import pytest
from clusters import User
from driver import ROOT
from launcher.build import find_build


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    yield user
    shutil.rmtree(user.folder / "runs/context", ignore_errors=True)


def test_the_images_gymnasium_is_the_pinned_one():
    pinned = re.search(r"gymnasium=(\S+)", (ROOT / "environment.yml").read_text())[1]
    assert f"gymnasium=={pinned}" in (ROOT / "deploy/Dockerfile").read_text()


def test_a_context_has_the_programs_the_listed_files_and_the_setup(user):
    for name in ("task/a.py", "task/env/pyvenv.cfg", "task/.git/HEAD", "runs/old/x", "../far.py"):
        (user.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (user.folder / name).touch()
    (user.folder / "task/loop").symlink_to(user.folder)
    user.configure({"files": [".", "../far.py"], "setup": "pip list"})
    user.cluster("image", "pole.yaml", "--context=runs/context")
    context = user.folder / "runs/context"
    own = context / "environment"
    found = sorted(str(path.relative_to(own)) for path in own.rglob("*") if path.is_file())
    assert found == ["far.py", "greenroom-setup.sh", "pole.yaml", "task/a.py"]
    assert (own / "greenroom-setup.sh").read_text() == "pip list"
    sources = re.findall(r"(?m)^COPY (\S+)", (context / "Dockerfile").read_text())
    assert {path.name for path in context.iterdir()} == {"Dockerfile", *sources}
    loaded = subprocess.check_output(["ldd", context / "programs/bin/greenroom-learner"], env={})
    assert re.search(rb"libtorch_cpu.so => .*/runs/context/programs/", loaded)

    assert "holds files" in user.cluster("image", "pole.yaml", "--context=runs", status=2).stderr


def test_the_cuda_variant_needs_a_learner_with_cuda(user):
    user.configure({})
    words = ["image", "pole.yaml", "--context=runs/context", "--variant=cuda"]
    if find_build(learner=True).has_cuda:
        user.cluster(*words)
        assert list(user.folder.glob("runs/context/programs/lib/libtorch_cuda*"))
    else:
        assert "needs a learner with CUDA" in user.cluster(*words, status=2).stderr
        assert not (user.folder / "runs/context").exists()

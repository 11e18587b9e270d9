"""What tools/gpu-check does before it builds."""

import subprocess
import tarfile

import pytest
from driver import ROOT


def gpu_check(*arguments):
    command = [ROOT / "tools/gpu-check", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("a bundle") / "bundle.tar.gz"
    result = gpu_check("pack", "--bundle", path)
    assert result.returncode == 0, result.stderr
    return path


def test_the_bundle_is_small_and_holds_all_that_a_build_without_grpc_finds(bundle, tmp_path):
    assert bundle.stat().st_size < 60e6
    with tarfile.open(bundle) as archive:
        archive.extractall(tmp_path / "bundle", filter="data")
    command = [
        *("cmake", "-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja", "-DGREENROOM_RPC=OFF"),
        f"-DGREENROOM_TORCH_DIR={tmp_path}",
        f"-DCMAKE_PREFIX_PATH={tmp_path / 'bundle'}",
        "-DCMAKE_CXX_COMPILER=clang++",
        "-DCMAKE_C_COMPILER=clang",
    ]
    for part in ("include/torch/csrc/api/include", "lib"):
        (tmp_path / part).mkdir(parents=True)
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    cache = (tmp_path / "build/CMakeCache.txt").read_text().splitlines()
    found = [line for line in cache if "_DIR:PATH=" in line or "_LIBRARY:FILEPATH=" in line]
    assert len(found) > 8
    assert [line for line in found if str(tmp_path) not in line] == []


def test_what_is_missing_is_named(bundle, tmp_path):
    assert "make it with tools/gpu-check pack" in gpu_check("--bundle", tmp_path / "none").stderr
    assert "is no LibTorch" in gpu_check("--bundle", bundle, "--torch", tmp_path).stderr
    assert "false has no PyTorch" in gpu_check("--bundle", bundle, "--python", "false").stderr
    assert gpu_check("--torch").returncode == 2

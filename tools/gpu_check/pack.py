"""What has to be copied to the GPU host."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

from .host import EXTRAS, ROOT

PACK = ROOT / "gpu-pack"
ARCHIVE = ROOT / "dist/gpu-check.tar"
MOST_MEBIBYTES = 64
GYMNASIUM = ("gymnasium==1.2.3", "cloudpickle", "farama-notifications")


def pack(torch: str) -> int:
    for old in PACK.rglob("*.whl"):
        old.unlink()
    build = [str(ROOT / "run"), "wheel", f"--torch={torch}", "--checks", f"--output={PACK}"]
    if status := subprocess.run(build).returncode:
        return status
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    subprocess.run([*download, f"--dest={PACK / EXTRAS}", *GYMNASIUM], check=True)
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = os.fsdecode(subprocess.check_output(listing, cwd=ROOT)).split("\0")[:-1]
    files = [ROOT / name for name in names if (ROOT / name).exists()] + list(PACK.rglob("*.whl"))
    ARCHIVE.parent.mkdir(exist_ok=True)
    with tarfile.open(ARCHIVE, "w") as archive:
        for file in files:
            archive.add(file, Path("greenroom", file.relative_to(ROOT)))
    size = ARCHIVE.stat().st_size / 2**20
    print(
        f"Copy this checkout with its {PACK.name}/, or {ARCHIVE}, which holds both: {size:.1f} MiB"
    )
    if size > MOST_MEBIBYTES:
        print(f"error: that is over {MOST_MEBIBYTES} MiB", file=sys.stderr)
        return 1
    return 0

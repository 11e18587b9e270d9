"""An image of this very Greenroom, with the user's files. Nothing is compiled for it."""

import shutil
import tempfile
from pathlib import Path

from .build import find_build
from .cluster import HOME, Cluster
from .errors import UsageError
from .files import list_files, write_contents
from .programs import ROOT, need, show

DOCKERFILE = ROOT / "deploy/Dockerfile"
SETUP = "greenroom-setup.sh"
VARIANTS = ("cpu", "cuda")
REFERENCE = r"[a-z0-9][\w./:@-]*"


def write_context(cluster: Cluster, variant: str, folder: Path) -> None:
    """All that the Dockerfile reads, and itself."""
    files = list_files(cluster.deploy.get("files") or [])
    build = find_build(learner=True, gpu=variant == "cuda")
    if variant == "cuda" and not build.has_cuda:
        raise UsageError(
            "an image for GPUs needs a learner with CUDA, and this one has none (a checkout needs"
            " ./run build --cuda, and a wheel a torch with CUDA)"
        )
    write_contents(files | {SETUP: cluster.deploy.get("setup") or ""}, folder / "environment")
    build.copy_to(programs := folder / "programs")
    # The image's user is not the one who owns them here.
    for path in [programs, *programs.rglob("*")]:
        path.chmod(0o755)
    shutil.copy(DOCKERFILE, folder)


def build(cluster: Cluster, tag: str, variant: str, base: str) -> None:
    """With no `base`, the Dockerfile's own is used."""
    need("docker")
    # The libraries may take gigabytes, and /tmp may be in memory.
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HOME.absolute(), prefix=".image-") as context:
        write_context(cluster, variant, Path(context))
        bases = [f"--build-arg=BASE={base}"] if base else []
        show(["docker", "build", f"--tag={tag}", *bases, context])

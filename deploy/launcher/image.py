"""The user's own part of an image: what deploy/Dockerfile calls the `environment` context."""

from pathlib import Path

from .cluster import Cluster
from .files import list_files, write_contents
from .programs import ROOT

DOCKERFILE = ROOT / "deploy/Dockerfile"
SETUP = "greenroom-setup.sh"
VARIANTS = ("cpu", "cuda")
REFERENCE = r"[a-z0-9][\w./:@-]*"


def write_context(cluster: Cluster, folder: Path) -> None:
    files = list_files(cluster.deploy.get("files") or [])
    write_contents(files | {SETUP: cluster.deploy.get("setup") or ""}, folder)


def build_command(context: Path, tag: str, variant: str) -> list[str]:
    return [
        *["docker", "buildx", "build", "--load", f"--file={DOCKERFILE}", f"--tag={tag}"],
        *[f"--build-arg=VARIANT={variant}", f"--build-context=environment={context}", str(ROOT)],
    ]

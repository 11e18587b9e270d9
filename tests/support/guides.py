"""Follows the manual's commands, in a folder that stands for a fresh checkout."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from driver import BINARY, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(?:^<!-- not run: ([^\n]+) -->\n+)?^```(\w+)\n(.*?)^```", re.M | re.S)
PATIENCE = 600

# The real ./run has tests of its own. This one leaves out the compiling, and the tests.
RUN = """#!/usr/bin/env bash
[[ $1 != --cpu ]] || shift
case $1 in
  build | test) ;;
  install) exec cmake --install "$BUILD" --prefix "${2:-$HOME/.local}" ;;
  exec) exec "${@:2}" ;;
  help) exec greenroom --help ;;
  *) exec greenroom "$@" ;;
esac
"""
SHORTEN = '[[ $1 != train ]] || set -- "$@" stop.steps=1000'
GREENROOM = f"""#!/usr/bin/env bash
{SHORTEN}
exec "$GREENROOM_BINARY" "$@"
"""
# Every cluster is a small one on this machine. tests/deploy has the other targets.
CLUSTER = """#!/usr/bin/env bash
case $1 in
  up) set -- "$@" deploy.target=local actors=1 ;;
  scale) set -- scale 2 "${@:3}" ;;
  logs) [[ ${*: -1} != --follow ]] || set -- "${@:1:$#-1}" ;;
esac
exec "$SOURCE/deploy/cluster" "$@"
"""


@dataclass
class Block:
    why_not_run: str
    language: str
    text: str


def blocks_of(page, language):
    found = [Block(*parts) for parts in BLOCK.findall(page.read_text())]
    return [block for block in found if block.language == language]


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        for name in ("configs", "deploy", "examples", "include", "python"):
            shutil.copytree(ROOT / name, folder / name)
        (folder / "path").mkdir()
        scripts = {"run": RUN, "path/greenroom": GREENROOM, "deploy/cluster": CLUSTER}
        for name, text in scripts.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        self.environment = os.environ | {
            "HOME": str(folder),
            "PATH": f"{folder / 'path'}:{os.environ['PATH']}",
            "PYTHONPATH": str(folder / "python"),
            "SOURCE": str(ROOT),
            "BUILD": str(BINARY.parents[1]),
            "GREENROOM_BINARY": str(BINARY),
        }

    def train_in_full(self):
        """Lets `train` go on to the limit that the page gives it."""
        (self.folder / "path/greenroom").write_text(GREENROOM.replace(SHORTEN, ""))

    def run(self, *words):
        result = subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def follow(self, page):
        """Runs the page's commands in one shell, and returns what they print."""
        script = "".join(block.text for block in blocks_of(page, "sh") if not block.why_not_run)
        return self.run("bash", "-euxo", "pipefail", "-c", script)

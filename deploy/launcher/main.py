"""The commands."""

import argparse
import json
import re
import shutil
import signal
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from . import image, report
from .cluster import Cluster, exclusively
from .errors import ClusterError, UsageError
from .fields import PROCESS_ROLES
from .programs import say
from .targets.compose import Compose
from .targets.kubernetes import Kubernetes
from .targets.local import Local
from .targets.slurm import Slurm
from .targets.ssh import Ssh
from .targets.target import LogRequest, Target

TARGETS: dict[str, Callable[[Cluster], Target]] = {
    "local": Local,
    "ssh": Ssh,
    "slurm": Slurm,
    "kubernetes": Kubernetes,
    "compose": Compose,
}
INTERRUPTED = 130


def target_of(cluster: Cluster) -> Target:
    return TARGETS[cluster.deploy["target"]](cluster)


def forget(cluster: Cluster) -> None:
    shutil.rmtree(cluster.folder / "credentials", ignore_errors=True)
    cluster.up = False
    cluster.save()


def make_room(name: str) -> None:
    """Clears away an earlier cluster of this name, if nothing of it still runs."""
    if name not in Cluster.names() or not (earlier := Cluster.load(name)).up:
        return
    target = target_of(earlier)
    if any(unit.active for unit in target.units()):
        raise UsageError(f"{name} is already up; end it with 'down', or choose another --name")
    target.down()
    forget(earlier)


def up(arguments: argparse.Namespace) -> None:
    cluster = Cluster.plan(arguments.config, arguments.overrides, arguments.name)
    # A mistake in any target's options is an error, whichever is chosen.
    target = {name: make(cluster) for name, make in TARGETS.items()}[cluster.deploy["target"]]
    with exclusively(cluster.name):
        make_room(cluster.name)
        target.check(arguments.resume)
        cluster.clear_folder()
        cluster.up = True
        cluster.save()
        try:
            target.up(arguments.resume)
        except BaseException:
            try:
                target.must_copy = False
                target.down()
                forget(cluster)
            except ClusterError as error:
                say(f"warning: some of {cluster.name} may remain, so run 'down': {error}")
            raise
    print(f"{cluster.name} is up ({cluster.deploy['target']}); its run is {cluster.run_dir}")
    for line in report.dashboard(cluster, target.status_if_any()):
        print(line)


def scale(arguments: argparse.Namespace) -> None:
    with exclusively(name := Cluster.choose(arguments.name)):
        cluster = Cluster.load(name)
        if not cluster.up:
            raise ClusterError(f"{name} is down")
        target = target_of(cluster)
        # Engines that restart whatever exits keep idle actors, which 0 frees.
        if arguments.actors and target.status_if_any()["state"] == "finished":
            raise ClusterError(f"{name}'s run has finished")
        target.scale(arguments.actors)
    say(f"{name} is set to {arguments.actors} actor{'' if arguments.actors == 1 else 's'}")


def status(arguments: argparse.Namespace) -> None:
    cluster = Cluster.load(Cluster.choose(arguments.name))
    target = target_of(cluster)
    units = target.units() if cluster.up else []
    run = target.status_if_any()
    if not arguments.json:
        print(report.describe(cluster, run, units))
        return
    about = {"name": cluster.name, "target": cluster.deploy["target"], "up": cluster.up}
    about |= {"run_dir": cluster.run_dir, "units": [asdict(unit) for unit in units]}
    print(json.dumps(run | {"cluster": about}))


def logs(arguments: argparse.Namespace) -> None:
    target = target_of(Cluster.load(Cluster.choose(arguments.name)))
    target.logs(LogRequest(arguments.role, arguments.lines, arguments.follow))


def down(arguments: argparse.Namespace) -> None:
    with exclusively(name := Cluster.choose(arguments.name)):
        cluster = Cluster.load(name)
        if cluster.up:
            try:
                target = target_of(cluster)
                target.must_copy = not arguments.force
                target.down()
            except ClusterError as error:
                if not arguments.force:
                    advice = (
                        "Try again, or with --force leave whatever could not be reached or copied"
                    )
                    raise ClusterError(f"{error}\n{advice}") from error
                say(f"warning: {error}")
            forget(cluster)
    print(f"{name} is down")


def build_image(arguments: argparse.Namespace) -> None:
    for flag, name in (("--tag", arguments.tag), ("--base", arguments.base)):
        if name is not None and not re.fullmatch(image.REFERENCE, name):
            raise UsageError(f"{flag} must be an image's name, not '{name}'")
    folder = arguments.context
    if folder and arguments.base:
        raise UsageError("with --context, give the base to your builder: --build-arg BASE=IMAGE")
    if folder and folder.exists() and any(folder.iterdir()):
        raise UsageError(f"--context must be a new or an empty folder, and {folder} holds files")
    cluster = Cluster.plan(arguments.config, arguments.overrides, None)
    if folder:
        image.write_context(cluster, arguments.variant, folder)
    else:
        image.build(cluster, arguments.tag, arguments.variant, arguments.base or "")


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or int(text) > 100_000:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 to 100000")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="deploy/cluster",
        description="Runs a config where its deploy.target says: " + ", ".join(TARGETS) + ".",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, action: Callable[[argparse.Namespace], None], meaning: str
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=meaning, description=meaning)
        command.set_defaults(action=action)
        if action in (up, build_image):
            command.add_argument("config", metavar="CONFIG", help="a file, or a shipped one's name")
            command.add_argument("overrides", nargs="*", default=[], metavar="key=value")
        if action is up:
            command.add_argument("--name", help="by default, the config's")
        elif action is not build_image:
            command.add_argument("--name", help="needed when several clusters are up")
        return command

    add("up", up, "Start a cluster").add_argument(
        "--resume", action="store_true", help="continue the run that run_dir holds"
    )
    add("scale", scale, "Set the number of actors").add_argument("actors", type=count, metavar="N")
    add("status", status, "Show the run's progress, and the cluster's parts").add_argument(
        "--json", action="store_true", help="print one JSON object"
    )
    command = add("logs", logs, "Show the end of each role's log")
    command.add_argument("role", nargs="?", choices=PROCESS_ROLES)
    command.add_argument("-n", "--lines", type=count, default=20, help="of each log (20)")
    command.add_argument("-f", "--follow", action="store_true", help="keep showing new lines")
    add("down", down, "Save the run, and end the cluster").add_argument(
        "--force", action="store_true", help="even if a part cannot be reached, or the run copied"
    )
    command = add(
        "image", build_image, "Build an image that holds deploy.files, after deploy.setup"
    )
    result = command.add_mutually_exclusive_group(required=True)
    result.add_argument("--tag", help="the image's name")
    result.add_argument(
        "--context", type=Path, metavar="DIR", help="only write a folder for another builder"
    )
    command.add_argument("--base", metavar="IMAGE", help="the image to build on")
    command.add_argument("--variant", choices=image.VARIANTS, default="cpu")
    return parser


def main() -> int:
    parser = make_parser()
    arguments, rest = parser.parse_known_args()
    # Overrides may follow a flag too.
    if rest and (not hasattr(arguments, "overrides") or any(word[:1] == "-" for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.overrides = [*getattr(arguments, "overrides", []), *rest]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.action(arguments)
    except (ClusterError, OSError) as error:
        say(f"error: {error}")
        return error.exit_status if isinstance(error, ClusterError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0

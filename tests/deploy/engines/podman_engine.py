"""A real Podman on the desk, with storage of its own. `docker` and Compose drive it."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from driver import wait_for
from launcher.targets.compose import PROMETHEUS_IMAGE
from needs import TOOLS, lacks, need_program

BASE = "localhost/base"
# It touches no control group, and asks for no higher limits than it has.
SETTINGS = """\
[containers]
cgroups = "disabled"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
# A name that is not there yet is passed on to a server that cannot be reached.
dns_options = ["timeout:1", "attempts:1"]
log_driver = "k8s-file"
[network]
network_backend = "netavark"
network_config_dir = "/run/networks"
[engine]
runtime = "crun"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
PROMETHEUS = f"""\
FROM {BASE}
COPY prometheus /bin/
ENTRYPOINT ["/bin/prometheus"]
"""


class Podman:
    def __init__(self, desk):
        self.desk = desk

    def run(self, *words, **options):
        return self.desk.run("podman", *words, **options)

    def names(self):
        return sorted(self.run("ps", "--all", "--format={{.Names}}").stdout.split())

    def inspect(self, name):
        return json.loads(self.run("container", "inspect", name).stdout)[0]

    def has(self, name, path):
        status = self.run("exec", name, "test", "-e", path, status=None).returncode
        assert status in (0, 1)
        return status == 0

    def add_prometheus(self):
        """The system's own, under the name of the image that cannot be pulled."""
        context = self.desk.folder / "prometheus-image"
        context.mkdir()
        shutil.copy(need_program("prometheus"), context)
        (context / "Dockerfile").write_text(PROMETHEUS)
        self.run("build", f"--tag=docker.io/{PROMETHEUS_IMAGE}", context)


@contextmanager
def start_podman(network):
    """It has the image BASE, whose pip needs no network."""
    for program in ("podman", "crun", "docker"):
        need_program(program)
    if not (TOOLS / "base-image/.complete").exists():
        lacks("needs the base image that tests/deploy/install makes")
    desk, folder = network.desk, network.folder / "podman"
    (folder / "storage").mkdir(parents=True)
    (folder / "containers.conf").write_text(SETTINGS)
    (folder / "config.json").write_text("{}")
    (folder / "cli-plugins").mkdir()
    (folder / "cli-plugins/docker-compose").symlink_to(need_program("docker-compose"))
    desk.environment |= {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "DOCKER_CONFIG": str(folder),
        "DOCKER_HOST": "unix:///run/podman.sock",
        "DOCKER_BUILDKIT": "0",
        "BUILDAH_ISOLATION": "chroot",
    }
    # Only the desk sees these mounts.
    desk.cover("/run")
    desk.cover("/dev/shm")
    Path("/var/lib/containers").mkdir(exist_ok=True)
    desk.bind(folder / "storage", "/var/lib/containers")
    if Path("/sys/fs/cgroup/unified").is_mount():  # crun refuses mixed versions.
        desk.run("umount", "/sys/fs/cgroup/unified")

    podman = Podman(desk)
    offline = [f"--change=ENV={each}" for each in ("PIP_NO_INDEX=1", "PIP_FIND_LINKS=/wheels")]
    path = "--change=ENV=PATH=/usr/sbin:/usr/bin:/sbin:/bin"
    podman.run("import", path, *offline, TOOLS / "base-image/base.tar", BASE)
    desk.start("podman", "system", "service", "--time=0", desk.environment["DOCKER_HOST"])
    wait_for(lambda: desk.run("docker", "version", status=None).returncode == 0)
    try:
        yield podman
    finally:
        podman.run("rm", "--all", "--force", "--time=0")
        podman.run("rmi", "--all", "--force")

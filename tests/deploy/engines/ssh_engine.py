"""Machines with a real sshd. Their one account has no root, and no sight of our environment."""

import os
import sys
from pathlib import Path

from driver import wait_for
from needs import need_program

HOME, UID = "/srv/home", 4242
SERVER = f"""\
HostKey {{folder}}/host-key
AuthorizedKeysFile {HOME}/authorized_keys
PasswordAuthentication no
PermitRootLogin no
StrictModes no
UsePAM no
PidFile none
"""
CLIENT = """\
Host far
  HostName {far}
Host *
  User worker
  IdentityFile {folder}/user-key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known
  KexAlgorithms curve25519-sha256
  Ciphers aes128-gcm@openssh.com
"""


def start_hosts(network, names):
    """Returns them, and a client's config, in which `far` is a nickname for the last.

    Each has a Python with gymnasium, at /srv/python-NAME/bin/python.
    """
    sshd, folder = need_program("sshd"), network.folder / "ssh"
    folder.mkdir()
    for key in ("host-key", "user-key"):
        network.desk.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    (folder / "known").write_text("* " + (folder / "host-key.pub").read_text())
    (folder / "sshd_config").write_text(SERVER.format(folder=folder))
    account = f"worker:*:{UID}:{UID}::{HOME}:/bin/sh\n"
    (folder / "passwd").write_text(Path("/etc/passwd").read_text() + account)

    hosts = {name: network.add(name) for name in names}
    for name, host in hosts.items():
        host.bind(folder / "passwd", "/etc/passwd")
        for covered in ("/srv", "/run"):
            host.cover(covered)
        for made in (HOME, "/run/sshd", f"/srv/python-{name}"):
            host.path(made).mkdir()
        host.path(f"{HOME}/authorized_keys").write_text((folder / "user-key.pub").read_text())
        os.chown(host.path(HOME), UID, UID)
        host.bind(sys.prefix, f"/srv/python-{name}")
        if sys.prefix != "/usr":
            host.cover(sys.prefix)
        server = host.start(sshd, "-D", "-e", "-f", folder / "sshd_config")
        wait_for(lambda server=server: "Server listening" in server.output())
    (folder / "config").write_text(CLIENT.format(folder=folder, far=hosts[names[-1]].address))
    return hosts, folder / "config"

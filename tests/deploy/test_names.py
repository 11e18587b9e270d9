"""Hosts are found as the system finds them."""

from pathlib import Path

from driver import BINARY, wait_for
from needs import lacks


def test_a_name_that_is_in_neither_the_hosts_file_nor_dns(network):
    """libnss_wrapper answers for the C library, as LDAP, NIS or mDNS would."""
    library = next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None) or lacks("needs nss_wrapper")
    desk, names = network.desk, network.folder / "directory"
    names.write_text(f"{desk.address} hidden\n")
    service = {"LD_PRELOAD": str(library), "NSS_WRAPPER_HOSTS": str(names)}
    desk.start(BINARY, "actor", "--learner", "run", "--listen", "0.0.0.0:7000", "--insecure")

    def answers(host, variables):
        return not desk.run(BINARY, "health", f"{host}:7000", env=variables, status=None).returncode

    wait_for(lambda: answers("desk", {}))
    assert answers("hidden", service)
    assert not answers("hidden", service | {"GRPC_DNS_RESOLVER": "ares"})

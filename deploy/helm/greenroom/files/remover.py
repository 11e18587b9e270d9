"""remover.py PORT SECONDS POD... removes those of the pods that were deleted on a dead node.

Kubernetes evicts a dead node's pods, and then waits for that node to confirm it. Until it does, a
StatefulSet makes no new pod, and the run has no learner or shard. A pod that still answers on its
port is left alone, since it is saving, or only the control plane has lost sight of it.
"""

import json
import os
import signal
import socket
import ssl
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
SECONDS_TO_ANSWER = 3


def ask(method: str, pod: str, body: object = None) -> Any:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    namespace = (ACCOUNT / "namespace").read_text().strip()
    request = urllib.request.Request(
        f"https://{server}/api/v1/namespaces/{namespace}/pods/{pod}",
        json.dumps(body).encode() if body else None,
        {
            # The kubelet renews it.
            "Authorization": f"Bearer {(ACCOUNT / 'token').read_text().strip()}",
            "Content-Type": "application/json",
        },
        method=method,
    )
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ACCOUNT / "ca.crt")),
    )
    with opener.open(request, timeout=30) as reply:
        return json.load(reply)


def is_reachable(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), SECONDS_TO_ANSWER).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)  # Only a live machine refuses.
    return True


def seems_lost(pod: dict[str, Any], port: int) -> bool:
    status = pod["status"]
    conditions = {each["type"]: each["status"] for each in status.get("conditions", [])}
    if "deletionTimestamp" not in pod["metadata"] or conditions.get("Ready") == "True":
        return False
    return "podIP" not in status or not is_reachable(status["podIP"], port)


class Remover:
    def __init__(self, port: int, seconds: float) -> None:
        self.port, self.seconds = port, seconds
        self.lost_since: dict[str, tuple[str, float]] = {}  # With the pod's uid.

    def look_at(self, name: str) -> None:
        earlier_uid, since = self.lost_since.pop(name, ("", 0.0))
        pod = ask("GET", name)
        if not seems_lost(pod, self.port):
            return
        if (uid := pod["metadata"]["uid"]) != earlier_uid:
            since = time.monotonic()
        self.lost_since[name] = uid, since
        if time.monotonic() - since >= self.seconds:
            ask("DELETE", name, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
            print(f"removed {name}, which was lost with {pod['spec']['nodeName']}", flush=True)


def main(port: str, seconds: str, *pods: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    remover = Remover(int(port), float(seconds))
    while True:
        for name in pods:
            try:
                remover.look_at(name)
            except OSError as error:
                if not isinstance(error, urllib.error.HTTPError) or error.code != 404:
                    print(f"warning: {name}: {error}", flush=True)
        time.sleep(remover.seconds / 4)


if __name__ == "__main__":
    main(*sys.argv[1:])

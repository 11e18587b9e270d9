"""A real Kubernetes control plane, and a stand-in for its kubelet that runs pods on Podman."""

import base64
import json
import os
import re
import secrets

from containers import NETWORK, SUBNET, Container
from driver import wait_for
from needs import need_program

NAMESPACE = "lab"
API_PORT = 6443


def start_control_plane(network):
    """Its namespace `lab` admits only pods that meet the restricted security standard.

    The context `guest` has the usual right to edit there, which does not cover Roles.
    """
    for program in ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm"):
        need_program(program)
    desk, folder = network.desk, network.folder / "kubernetes"
    folder.mkdir()
    token, guest = secrets.token_hex(), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n{guest},guest,2\n")
    desk.run("openssl", "genrsa", "-out", folder / "key", "2048")
    server = {
        "server": f"https://{desk.address}:{API_PORT}",
        "certificate-authority": f"{folder}/apiserver.crt",
    }
    context = {"cluster": "test", "user": "admin", "namespace": NAMESPACE}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [
            {"name": "admin", "user": {"token": token}},
            {"name": "guest", "user": {"token": guest}},
        ],
        "contexts": [
            {"name": "test", "context": context},
            {"name": "other", "context": context | {"namespace": "default"}},
            {"name": "guest", "context": context | {"user": "guest"}},
        ],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    desk.environment["KUBECONFIG"] = str(folder / "config")

    desk.start("etcd", f"--data-dir={folder}/etcd", "--unsafe-no-fsync")
    desk.start(
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        f"--bind-address={desk.address}",
        f"--advertise-address={desk.address}",
        "--authorization-mode=RBAC",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.78.0.0/24",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder}/tokens",
        f"--service-account-key-file={folder}/key",
        f"--service-account-signing-key-file={folder}/key",
        "--service-account-issuer=test",
    )
    wait_for(lambda: desk.run("kubectl", "get", "--raw=/readyz", status=None).returncode == 0)
    controllers = "deployment,replicaset,statefulset,serviceaccount,garbagecollector,pvc-protection"
    controllers += ",clusterrole-aggregation,root-ca-cert-publisher"
    controllers += ",node-lifecycle-controller,taint-eviction-controller"
    desk.start(
        "kube-controller-manager",
        f"--kubeconfig={folder}/config",
        f"--controllers={controllers}",
        f"--root-ca-file={folder}/apiserver.crt",
        "--secure-port=0",
        "--leader-elect=false",
    )
    desk.run("kubectl", "create", "namespace", NAMESPACE)
    standard = "pod-security.kubernetes.io/enforce=restricted"
    desk.run("kubectl", "label", "namespace", NAMESPACE, standard)
    desk.run("kubectl", "create", "rolebinding", "guest", "--clusterrole=edit", "--user=guest")
    wait_for(lambda: get(desk, "serviceaccounts") and get(desk, "configmaps"))


def get(desk, kind):
    """The namespace's objects of that kind, by name."""
    items = json.loads(desk.run("kubectl", "get", kind, "--output=json").stdout)["items"]
    return {item["metadata"]["name"]: item for item in items}


def role_pods(desk):
    return {name: pod for name, pod in get(desk, "pods").items() if "-remover-" not in name}


class Kubelet:
    """Runs pods from what the API server holds and nothing else; a remover only on request."""

    def __init__(self, network, podman):
        self.network, self.podman = network, podman
        self.pods = {}
        self.addresses = (f"{SUBNET}.{number}" for number in range(2, 255))
        podman.run("network", "create", f"--subnet={SUBNET}.0/24", NETWORK)

    def report(self, kind, name, phase):
        status = f"--patch={json.dumps({'status': {'phase': phase}})}"
        self.network.desk.run("kubectl", "patch", kind, name, "--subresource=status", status)

    def volume(self, pod, volume):
        desk, security = self.network.desk, pod["spec"]["securityContext"]
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        name = claim or f"{pod['metadata']['uid']}/{volume['name']}"
        folder = self.network.folder / "volumes" / name
        folder.mkdir(parents=True, exist_ok=True)
        files = {}
        if source := volume.get("configMap"):
            files = get(desk, "configmaps")[source["name"]]["data"]
        elif source := volume.get("secret"):
            data = get(desk, "secrets")[source["secretName"]]["data"]
            files = {i["path"]: base64.b64decode(data[i["key"]]).decode() for i in source["items"]}
        elif source := volume.get("projected"):
            account = pod["spec"]["serviceAccountName"]
            files = get(desk, "configmaps")["kube-root-ca.crt"]["data"] | {
                "token": desk.run("kubectl", "create", "token", account).stdout,
                "namespace": NAMESPACE,
            }
        else:
            assert claim or "emptyDir" in volume
        if claim:
            self.report("pvc", claim, "Bound")
        for name, text in files.items():
            (folder / name).write_text(text)
            (folder / name).chmod(source["defaultMode"])
        for path in [folder, *(folder / name for name in files)]:
            os.chown(path, 0, security["fsGroup"])
        folder.chmod(0o2775)
        return folder

    def start(self, pod):
        spec, name = pod["spec"], pod["metadata"]["name"]
        (container,) = spec["containers"]
        volumes = {volume["name"]: self.volume(pod, volume) for volume in spec["volumes"]}
        flags = [
            f"--volume={volumes[mount['name']]}:{mount['mountPath']}"
            + (":ro" if mount.get("readOnly") else "")
            for mount in container["volumeMounts"]
        ]
        fields = {"status.podIP": (address := next(self.addresses))}
        variables = {
            "KUBERNETES_SERVICE_HOST": self.network.desk.address,
            "KUBERNETES_SERVICE_PORT": API_PORT,
        }
        for variable in container.get("env", []):
            value = variable.get("value") or fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            variables[variable["name"]] = value
        flags += [f"--env={key}={value}" for key, value in variables.items()]
        for service, about in get(self.network.desk, "services").items():
            if about["spec"]["selector"].items() <= pod["metadata"]["labels"].items():
                flags.append(f"--network-alias={service}")
        self.pods[name] = made = Container(self.podman, pod, address, flags)
        made.address = address

        def expand(match):
            return variables.get(match[1], match[0]) if match[1] else "$"

        words = container["command"] + container.get("args", [])
        made.start([re.sub(r"\$\$|\$\((\w+)\)", expand, word) for word in words])

    def sync(self, count):
        """Once there are that many pods, starts the new ones and ends those that have gone."""
        pods = wait_for(lambda: len(found := role_pods(self.network.desk)) == count and found)
        self.end_all_but(pods)
        for name in pods.keys() - self.pods.keys():
            self.start(pods[name])

    def end_all_but(self, pods):
        for name in sorted(self.pods.keys() - pods.keys()):
            assert self.pods.pop(name).stop() == 0 or name.endswith("-reader")

    def start_role(self, role):
        def found():
            return [pod for name, pod in get(self.network.desk, "pods").items() if role in name]

        self.start(*wait_for(found))

    def kubectl(self, words):
        """Does a kubelet's part in the commands that need one, for a StandIn."""
        desk = self.network.desk
        if "wait" in words:
            desk.run("kubectl", *words)
            self.end_all_but(get(desk, "pods"))
        elif "get" in words and any(word.endswith("component=reader") for word in words):
            self.end_all_but(pods := get(desk, "pods"))
            for name, pod in pods.items():
                if name.endswith("-reader") and pod["status"]["phase"] == "Pending":
                    self.end_all_but(dict.fromkeys(self.pods.keys() - {name}))
                    self.start(pod)
                    self.report("pod", name, "Running")
        elif "exec" in words:
            name, *command = words[words.index("--") - 1 :]
            if name.endswith("-replay-0-reader") and "share" in command:
                self.start_role("learner")
            if name in self.pods:
                return self.pods[name].command(command[1:])
        return need_program("kubectl")

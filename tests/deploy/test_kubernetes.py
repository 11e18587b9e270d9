"""The kubernetes target and its chart, on a real API server and Podman.

The tests share one run, in order.
"""

import json
import re
import shutil
import signal

import pytest
from clusters import (
    AWKWARD,
    LEARNT,
    OFF_POLICY,
    User,
    assert_kept,
    hosts_of,
    last_restored,
    members,
    stored_items,
)
from driver import BINARY, ROOT, wait_for
from kubernetes_engine import Kubelet, get, role_pods, start_control_plane
from machines import Network
from podman_engine import BASE, start_podman
from stand_in import StandIn

CHART = ROOT / "deploy/helm/greenroom"
RUN = f"$(HOME) {AWKWARD}"
OPTIONS = {
    "image": "greenroom:test",
    "pull_secrets": ["registry"],
    "monitoring_namespace": "watch",
    "values": {"remover": {"seconds": 2}},
    "learner": {"cpus": 2, "memory": "4G", "gpus": 1, "storage": "20G", "storage_class": "fast"},
    "actor": {
        "cpus": 0.5,
        "node_selector": {"pool": "cheap"},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
    },
}


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("kubernetes")) as network, start_podman(network) as podman:
        start_control_plane(network)
        user = User(network.folder, network.desk)
        user.kubelet = Kubelet(network, podman)
        user.use_the_wheel()
        user.run_dir = user.folder / "runs" / RUN
        # The learner's GPU is not real.
        deploy = {"target": "kubernetes", "kubernetes": OPTIONS}
        user.configure(deploy, run_dir=f"runs/{RUN}", device="cpu")
        user.cluster("image", "pole.yaml", f"--tag={OPTIONS['image']}", f"--base={BASE}")
        with StandIn(["kubectl"], user.kubelet.kubectl) as kubectl:
            user.environment["PATH"] = kubectl.first_on(network.desk.environment["PATH"])
            yield user


def objects(user, kind):
    return get(user.machine, kind)


def create(user, kind, name, **rest):
    text = json.dumps({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **rest})
    user.machine.run("kubectl", "create", "--filename=-", input=text)


def assert_healthy(pod):
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        wait_for(lambda probe=probe: pod.execute(pod.spec[probe]["exec"]["command"])[0] == 0)


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("deploy.kubernetes.values.lerner.gpus=1", "lerner"),
        ("deploy.kubernetes.actor.tolerations=[{kye: spot}]", "kye"),
        ("deploy.kubernetes.namespace=absent", '"absent" not found'),
    ],
)
def test_what_is_refused_leaves_nothing_behind(user, override, complaint):
    assert complaint in user.up(override, status=1).stderr
    wait_for(lambda: objects(user, "secrets,statefulsets,deployments,pods") == {})
    user.run("kubectl", "delete", "pvc", "--all")


def test_the_api_server_accepts_the_release(user):
    user.up()
    pods = wait_for(lambda: len(found := role_pods(user.machine)) == 4 and found)
    assert sorted(objects(user, "statefulsets")) == ["pole-learner", "pole-replay"]
    learner = pods["pole-learner-0"]["spec"]
    assert learner["containers"][0]["resources"] == {
        "requests": {"cpu": "2", "memory": "4Gi", "nvidia.com/gpu": "1"},
        "limits": {"memory": "4Gi", "nvidia.com/gpu": "1"},
    }
    assert learner["imagePullSecrets"] == [{"name": "registry"}]
    claim = objects(user, "pvc")["data-pole-learner-0"]["spec"]
    assert (claim["storageClassName"], claim["resources"]["requests"]) == (
        "fast",
        {"storage": "20Gi"},
    )
    actor = objects(user, "deployments")["pole-actor"]["spec"]["template"]["spec"]
    assert actor["containers"][0]["resources"]["requests"]["cpu"] == "500m"
    assert (actor["nodeSelector"], actor["tolerations"][0]["key"]) == ({"pool": "cheap"}, "spot")

    status = user.wait_until(lambda status: len(status["cluster"]["units"]) == 5)
    assert status["state"] == "unknown"
    assert {unit["state"] for unit in status["cluster"]["units"]} == {"pending"}
    user.cluster("logs", "actor")


def test_the_network_policy_admits_only_the_release_and_its_monitors(user):
    policy = objects(user, "networkpolicies")["pole-network"]["spec"]
    for pod in objects(user, "pods").values():
        assert policy["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    watch = {"matchLabels": {"kubernetes.io/metadata.name": "watch"}}
    assert [(rule["from"], [p["port"] for p in rule["ports"]]) for rule in policy["ingress"]] == [
        ([{"podSelector": policy["podSelector"]}], [7700]),
        ([{"namespaceSelector": watch}], [9400]),
    ]


def test_another_folders_cluster_cannot_take_its_name(user, tmp_path):
    other = User(tmp_path, user.machine)
    other.configure({"target": "kubernetes", "kubernetes": OPTIONS})
    assert "already has a release called pole" in other.up(status=2).stderr


def test_the_pods_train(user):
    user.kubelet.sync(4)
    for name, pod in user.kubelet.pods.items():
        assert_healthy(pod)
        assert pod.path("/etc/greenroom/credentials/learner.pem").exists() == ("learner" in name)
    assert hosts_of(user.wait_until_learnt(), "replay") == ["pole-replay-0"]


def test_scale_reaches_the_release_from_any_context(user):
    user.run("kubectl", "config", "use-context", "other")
    user.cluster("scale", 3)
    user.run("kubectl", "config", "use-context", "test")
    user.kubelet.sync(5)
    user.wait_for_actors(3)
    user.cluster("scale", 1)
    user.kubelet.sync(3)
    user.wait_for_actors(1)


def test_secrets_stay_in_the_secret(user):
    user.run("helm", "get", "all", "pole")
    user.run("kubectl", "get", "pods,configmaps", "--output=json")
    assert not any(secret in user.printed for secret in user.secrets())
    assert_kept(user.secrets(), [user.machine], user.machine.folder)


def test_an_evicted_learner_resumes_from_its_volume(user):
    learner, before = user.kubelet.pods["pole-learner-0"], user.status()
    assert learner.stop() == 0
    learner.start(learner.words)
    assert user.wait_for_actors(1)["env_steps"] >= before["env_steps"]


def test_the_learner_of_a_dead_node_starts_on_another(user):
    kubelet, before = user.kubelet, user.status()
    for pod, node in (("pole-learner-0", "dead"), ("pole-replay-0", "drained")):
        create(user, "Node", node)
        create(user, "Binding", pod, target={"kind": "Node", "name": node})
        # This is how the control plane leaves the pods of a node that it does not hear from.
        status = {"conditions": [{"type": "Ready", "status": "False"}]}
        status |= {"podIP": kubelet.pods[pod].address}
        patch = f"--patch={json.dumps({'status': status})}"
        user.run("kubectl", "patch", "pod", pod, "--subresource=status", patch)
    kubelet.pods.pop("pole-learner-0").stop(signal.SIGKILL)
    user.run("kubectl", "taint", "nodes", "--all", "example.org/gone:NoExecute")

    def evicted():
        pods = objects(user, "pods").items()
        return sorted(name for name, pod in pods if "deletionTimestamp" in pod["metadata"])

    wait_for(lambda: evicted() == ["pole-learner-0", "pole-replay-0"])
    kubelet.start_role("remover")
    (name,) = (name for name in kubelet.pods if "remover" in name)
    remover = kubelet.pods.pop(name)
    wait_for(lambda: "removed pole-learner-0, which was lost with dead" in remover.output())
    kubelet.sync(3)
    user.wait_until(lambda status: status.get("updates", 0) > before["updates"] + 200)
    assert evicted() == ["pole-replay-0"], "it still answers, so it may be saving"

    assert kubelet.pods.pop("pole-replay-0").stop() == 0
    wait_for(lambda: "removed pole-replay-0" in remover.output())
    assert remover.stop() == 0
    assert "warning" not in remover.output()
    user.run("kubectl", "delete", "nodes", "--all")
    kubelet.sync(3)
    user.wait_for_actors(1)


def test_the_remover_may_touch_no_other_pod(user):
    def may(*words):
        account = "--as=system:serviceaccount:lab:pole-remover"
        return user.run("kubectl", "auth", "can-i", account, *words, status=None).stdout

    assert may("delete", "pod/pole-replay-0") == "yes\n"
    assert {may("delete", "pod/other"), may("list", "pods"), may("get", "secrets")} == {"no\n"}


def test_a_finished_run_stays_finished(user):
    pods = user.kubelet.pods
    assert pods["pole-learner-0"].execute(["greenroom", "stop", "127.0.0.1:7700"])[0] == 0
    steps = user.wait_until(lambda status: status["state"] == "finished")["env_steps"]
    for name, pod in pods.items():
        if "learner" not in name:
            wait_for(lambda pod=pod: "the run has finished" in pod.output())
        assert_healthy(pod)
        pod.stop(signal.SIGKILL)
    for pod in pods.values():
        pod.start(pod.words)
    for pod in pods.values():
        wait_for(lambda pod=pod: "the run has finished" in pod.output())
        assert_healthy(pod)
    status = user.status()
    assert (status["state"], status["env_steps"]) == ("finished", steps)
    assert [path.name for path in pods["pole-learner-0"].path("/data/runs").iterdir()] == [RUN]


def test_down_brings_the_run_home_and_keeps_the_volumes(user):
    user.cluster("down")
    assert objects(user, "secrets,statefulsets,deployments,pods") == {}
    assert sorted(objects(user, "pvc")) == ["data-pole-learner-0", "data-pole-replay-0"]
    played = user.run(BINARY, "eval", user.run_dir, "--checkpoint=best", "--json")
    assert json.loads(played.stdout)["mean_return"] >= LEARNT


def test_a_resume_with_no_run_to_resume_is_refused(user):
    assert "has no data-new-learner-0" in user.up("--resume", "--name=new", status=2).stderr
    assert "runs/other holds none" in user.up("--resume", "run_dir=other", status=2).stderr
    wait_for(lambda: objects(user, "secrets,statefulsets,deployments,pods") == {})


def test_without_the_right_to_make_a_role_there_is_a_warning_and_no_remover(user):
    warning = user.up("deploy.kubernetes.context=guest", "--name=guest").stderr
    assert "warning: you may not create a Role in lab" in warning
    assert list(objects(user, "deployments")) == ["guest-actor"]
    user.cluster("down")


def test_an_autoscaler_owns_the_actors(user):
    user.up("deploy.kubernetes.autoscaler={min: 2, max: 50}", "insecure=true", "--name=auto")
    scaler = objects(user, "horizontalpodautoscalers")["auto-actor"]["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"]) == (2, 50)
    assert scaler["scaleTargetRef"]["name"] in objects(user, "deployments")
    assert "autoscaler" in user.cluster("scale", 3, status=2).stderr
    assert not any("credentials" in name for name in objects(user, "secrets"))
    user.cluster("down")


def test_only_a_role_that_saves_may_take_long_to_end(user):
    user.up("learners=2", "--name=grace")
    sets = objects(user, "statefulsets,deployments")
    user.cluster("down")
    pods = {name: each["spec"]["template"]["spec"] for name, each in sets.items()}
    grace = {name: pod["terminationGracePeriodSeconds"] for name, pod in pods.items()}
    day = 24 * 3600
    assert grace == {
        "grace-learner": day,
        "grace-replay": day,
        "grace-follower": 120,
        "grace-actor": 15,
        "grace-remover": 5,
    }
    for probe in ("startupProbe", "livenessProbe"):
        assert pods["grace-learner"]["containers"][0][probe]["terminationGracePeriodSeconds"] == 120


def test_a_learner_that_is_given_a_gpu_must_use_it_and_has_shared_memory(user):
    user.up("device=auto", "--name=gpu")
    pod = objects(user, "statefulsets")["gpu-learner"]["spec"]["template"]["spec"]
    user.cluster("down")
    (learner,) = pod["containers"]
    assert "device=cuda" in learner["args"]
    assert {"name": "shm", "mountPath": "/dev/shm"} in learner["volumeMounts"]
    assert {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}} in pod["volumes"]


def test_followers_are_pods_like_the_learners_with_no_volume_or_key(user):
    user.up("learners=2", "--name=group", "run_dir=runs/group", "checkpoint.every_seconds=3600")
    user.kubelet.sync(5)
    (name,) = hosts_of(user.wait_for_group(2), "follower")
    follower, learner = user.kubelet.pods[name], user.kubelet.pods["group-learner-0"]
    assert_healthy(follower)
    assert follower.spec["resources"] == learner.spec["resources"]
    assert not follower.path("/data").exists()
    assert not follower.path("/etc/greenroom/credentials/learner.pem").exists()
    policy = objects(user, "networkpolicies")["group-nccl"]["spec"]
    assert policy["ingress"] == [{"from": [{"podSelector": policy["podSelector"]}]}]
    assert policy["podSelector"]["matchExpressions"][0]["values"] == ["learner", "follower"]


def test_down_fails_and_deletes_nothing_if_the_run_cannot_be_copied(user):
    (user.folder / "runs/group").mkdir(parents=True)
    (user.folder / "runs/group/notes").touch()
    error = user.cluster("down", status=1).stderr
    assert re.search("error: the run stays in .*data-group-learner-0.*holds something else", error)
    assert sorted(objects(user, "statefulsets")) == ["group-learner", "group-replay"]
    assert any("credentials" in name for name in objects(user, "secrets"))
    assert not any("reader" in name for name in objects(user, "pods"))
    assert user.status()["cluster"]["up"]
    (user.folder / "runs/group/notes").unlink()
    user.cluster("down")
    assert user.status()["updates"] > 0


def test_down_brings_home_the_last_save(user):
    user.up("--name=last", "run_dir=runs/last", "checkpoint.every_seconds=3600")
    user.kubelet.sync(4)
    updates = user.wait_until(lambda status: status.get("updates"))["updates"]
    user.cluster("down")
    volume = user.machine.folder / "volumes/data-last-learner-0"
    saved = max(volume.glob("runs/last/checkpoints/0*.safetensors"))
    assert int(saved.stem) >= updates
    assert (user.folder / saved.relative_to(volume)).read_bytes() == saved.read_bytes()


def test_a_forced_down_ends_the_release_with_no_copy(user):
    user.up("--name=last", "run_dir=runs/last")
    shutil.rmtree(user.folder / "runs/last")
    (user.folder / "runs/last").write_text("in the way")
    assert "warning: the run stays in" in user.cluster("down", "--force").stderr
    wait_for(lambda: objects(user, "secrets,statefulsets,deployments,pods") == {})
    assert "data-last-learner-0" in objects(user, "pvc")


def test_replay_moves_between_volumes_for_any_number_of_shards(user):
    deploy = {"target": "kubernetes", "kubernetes": {"image": "greenroom:test"}}
    config = OFF_POLICY | {"deploy": deploy, "eval": {"every_steps": 0}}
    (user.folder / "moved.yaml").write_text(json.dumps(config))

    def up(shards, *more, status=0):
        return user.cluster("up", "moved.yaml", f"replay.shards={shards}", *more, status=status)

    def held():
        volumes = sorted(user.machine.folder.glob("volumes/data-moved-replay-*"))
        return [stored_items(volume / "runs/moved") for volume in volumes]

    def filled(status):
        return [bool(p.get("items")) for p in status.get("processes", []) if p["role"] == "replay"]

    up(2)
    user.kubelet.sync(4)
    user.wait_until(lambda status: filled(status) == [True, True])
    assert not user.kubelet.pods["moved-learner-0"].execute(
        ["greenroom", "stop", "127.0.0.1:7700"]
    )[0]
    user.wait_until(lambda status: status["state"] == "finished")
    user.cluster("down")
    before = held()
    assert "add --resume" in up(1, status=2).stderr
    assert held() == before

    for shards in (1, 3):
        total = sum(held())
        up(shards, "--resume")
        assert (sum(held()), sum(map(bool, held()))) == (total, shards)
        user.kubelet.sync(shards + 2)
        user.wait_until(lambda status, count=shards: len(members(status, "replay")) == count)
        logs = [user.kubelet.pods[f"moved-replay-{n}"].output for n in range(shards)]
        wait_for(lambda logs=logs, total=total: sum(last_restored(log()) for log in logs) == total)
        user.cluster("down")


def test_the_chart_by_hand_trains_an_off_policy_run(user):
    for pod in user.kubelet.pods.values():
        pod.stop()
    user.kubelet.pods.clear()
    # That it evaluates is the algorithm's default, which the chart cannot see.
    (user.folder / "dqn.yaml").write_text("env: cartpole\nalgorithm: dqn\nreplay.shards: 2\n")
    install = ["helm", "install", "hand", CHART, "--set-file=config=dqn.yaml"]
    install.append(f"--set=image={OPTIONS['image']}")
    assert "greenroom credentials" in user.run(*install, status=1).stderr
    user.run(BINARY, "credentials", "keys")
    files = {"ca": "ca.pem", "token": "token", "learner": "learner.pem", "member": "member.pem"}
    user.run(
        *install, *(f"--set-file=credentials.{key}=keys/{file}" for key, file in files.items())
    )
    user.kubelet.sync(5)

    def status():
        asking = ["greenroom", "status", "127.0.0.1:7700", "--json"]
        failure, printed = user.kubelet.pods["hand-learner-0"].execute(asking)
        return {} if failure else json.loads(printed)

    wait_for(lambda: status().get("updates") and "eval_return" in status())
    wait_for(lambda: hosts_of(status(), "replay") == ["hand-replay-0", "hand-replay-1"])
    wait_for(lambda: all(shard.get("items") for shard in members(status(), "replay")))
    shard = user.kubelet.pods["hand-replay-1"]
    assert shard.stop() == 0
    assert stored_items(user.machine.folder / "volumes/data-hand-replay-1/runs/run") > 0
    stored = user.kubelet.pods["hand-learner-0"].path("/data/runs/run/config.yaml").read_text()
    assert "\n  threads: 1\n" in stored

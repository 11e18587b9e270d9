"""A real Slurm, with its controller on the desk and each node on a machine of its own."""

from driver import wait_for
from needs import need_program

SETTINGS = """\
ClusterName=test
SlurmctldHost=desk
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/controller.pid
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MessageTimeout=60
GresTypes=gpu
"""


def start_slurm(network, partitions):
    """`partitions` maps each name to its nodes. The one named `urgent` pre-empts the others.

    The one named `small` counts its default memory by the node, and the others by the CPU.
    """
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        need_program(program)
    desk, folder = network.desk, network.folder / "slurm"
    folder.mkdir()
    names = sorted({node for nodes in partitions.values() for node in nodes})
    lines = [f"NodeName={name} CPUs=16 RealMemory=16000 Gres=gpu:2" for name in names]
    for index, (name, nodes) in enumerate(partitions.items()):
        lines.append(
            f"PartitionName={name} Nodes={','.join(nodes)} Default={'NO' if index else 'YES'}"
            f" PriorityTier={2 if name == 'urgent' else 1} MaxTime=INFINITE State=UP"
            + (" DefMemPerNode=100" if name == "small" else "")
        )
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder) + "\n".join(lines) + "\n")
    # Slurm takes any device for a GPU.
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")
    nodes = {name: network.add(name) for name in names}
    for machine in network.machines:
        machine.environment["SLURM_CONF"] = str(folder / "slurm.conf")

    desk.run("mungekey", "--create", f"--keyfile={folder}/munge.key")
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
    desk.start("munged", "--foreground", "--force", f"--socket={folder}/munge.sock", *files)
    wait_for((folder / "munge.sock").exists)
    desk.start("slurmctld", "-D", "-c")
    for name, node in nodes.items():
        node.start("slurmd", "-D", "-N", name)
    wait_for(lambda: set(desk.run("sinfo", "-hNo", "%t", status=None).stdout.split()) == {"idle"})
    return nodes

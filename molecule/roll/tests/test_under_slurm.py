"""Rolls under real Slurm."""

import threading

from lab import slurm
from lab.rolls import NEW, OLD, is_in_a_roll
from lab.runs import UPGRADE, VERIFY, play

# It holds the GPU, and fails if the driver changes under it.
JOB = """exec 3<>/dev/nvidia0
look() {{ cat /sys/module/nvidia/version; readlink -e /usr/lib/x86_64-linux-gnu/libcuda.so.1; }}
before=$(look); sleep {}; [ "$(look)" = "$before" ] && nvidia-smi -L"""


def test_a_driver_change_rolls_through_running_and_queued_jobs(nodes):
    hosts = nodes(4)
    cluster = slurm.start_cluster(hosts[0].box, [host.box for host in hosts])
    out_of_service, has_ended = [], threading.Event()

    def keep_busy_and_watch():
        while not has_ended.wait(1):
            out_of_service.append(sum(state.startswith(("drain", "down")) for state, _why in cluster.nodes().values()))
            if list(cluster.jobs().values()).count("PENDING") < 3:
                cluster.submit(JOB.format(20), "--cpus-per-task=1")
                cluster.submit("sleep 25", "--cpus-per-task=1")

    watcher = threading.Thread(target=keep_busy_and_watch)
    watcher.start()
    try:
        slurm.wait_until(lambda: {state for state, _why in cluster.nodes().values()}, {"allocated"})
        run = play(hosts[0].inventory, playbook=UPGRADE, nvidia_driver_version="580", gpu_roll_batch="50%")
    finally:
        has_ended.set()
        watcher.join()
    assert (run.code, set(run.outcomes.values())) == (0, {("verified",)})
    assert [(host.loaded_driver(), is_in_a_roll(host)) for host in hosts] == [(NEW, False)] * 4
    slurm.wait_until(lambda: set(cluster.jobs().values()), {"COMPLETED"}, 180)
    assert (max(out_of_service), set(cluster.nodes().values())) == (2, {("idle", "")})


def test_a_long_job_and_an_admins_drain(nodes):
    long, admins = hosts = nodes(2)
    cluster = slurm.start_cluster(long.box, [host.box for host in hosts])
    job = cluster.submit("sleep 3600", f"--nodelist={long.box.name}")
    cluster.sh(f"scontrol update node={admins.box.name} state=drain reason='fan 3'")
    run = play(long.inventory, playbook=UPGRADE, nvidia_driver_version="580", gpu_drain_timeout=3)
    assert (run.code, list(run.outcomes.values())) == (2, [("busy", "not_drained"), ("verified",)])
    assert (f"job {job}" in run.output, run.hosts[admins.box.name]["notices"][-1]["code"]) == (True, "kept_out")
    assert list(cluster.nodes().values()) == [("mixed", ""), ("drained", "fan 3")]
    assert ([host.loaded_driver() for host in hosts], cluster.jobs()) == ([OLD, NEW], {job: "RUNNING"})

    cluster.sh(f"scancel {job}")
    assert long.play(playbook=VERIFY).outcome == ("busy", ["node_in_service"], False)
    assert long.play(playbook=VERIFY, verify_drain=True).outcome == ("verified", [], True)
    assert cluster.nodes()[long.box.name] == ("idle", "")

    long.box.write("/etc/standin/faults/kernel", "")
    assert long.play(playbook=VERIFY, verify_drain=True).outcome == (
        "failed",
        ["check_failed", "out_of_service"],
        False,
    )
    assert cluster.nodes()[long.box.name] == ("drained", "gpufleet: verify ended failed; see the report")
    long.box.sh("rm /etc/standin/faults/kernel")
    assert (long.play(playbook=VERIFY).code, cluster.nodes()[long.box.name]) == (0, ("idle", ""))


def test_a_node_that_cannot_go_back_stays_out_and_a_reboot_is_survived(nodes):
    head, node = nodes(2)
    cluster = slurm.start_cluster(head.box, [node.box])
    node.box.write("/etc/standin/faults/kernel", "")
    run = node.play(playbook=UPGRADE, nvidia_driver_version="580")
    assert run.outcome == ("failed", ["check_failed", "check_failed", "out_of_service"], False)
    assert (cluster.nodes()[node.box.name][0], node.loaded_driver()) == ("drained", OLD)

    node.box.sh("rm /etc/standin/faults/kernel")
    node.box.restart()
    assert node.play(playbook=UPGRADE, nvidia_driver_version=OLD).outcome == ("verified", [], True)
    slurm.wait_until(cluster.nodes, {node.box.name: ("idle", "")})

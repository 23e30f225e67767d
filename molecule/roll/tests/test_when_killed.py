"""The controller is killed in each phase of a roll, and the next run finishes it."""

import pytest
from lab import slurm
from lab.interruptions import WAIT_FOR_DPKG
from lab.rolls import NEW, OLD, is_in_a_roll
from lab.runs import AUDIT, UPGRADE, play, read_until, under_way

CHANGE = {"playbook": UPGRADE, "nvidia_driver_version": "580"}


def started(nodes, count):
    hosts = nodes(count)
    return hosts, slurm.start_cluster(hosts[0].box, [host.box for host in hosts])


def kill_after(host, *signs):
    with under_way(host.inventory, **CHANGE) as run:
        for sign in signs:
            host.box.sh(WAIT_FOR_DPKG.format(sign[5:])) if sign.startswith("dpkg ") else read_until(run, sign)


def assert_all_in_service(hosts, cluster, driver):
    assert [(host.loaded_driver(), is_in_a_roll(host)) for host in hosts] == [(driver, False)] * len(hosts)
    assert set(cluster.nodes().values()) == {("idle", "")}


def test_one_roll_is_killed_in_each_phase_in_turn(nodes):
    hosts, cluster = started(nodes, 2)
    first = hosts[0]
    kill_after(first, "Download the packages")
    kill_after(first, "Build the packages' module")

    job = cluster.submit("sleep 3600", f"--nodelist={first.box.name}")
    with under_way(first.inventory, **CHANGE):
        slurm.wait_until(lambda: cluster.nodes()[first.box.name][0], "draining", 300)
    cluster.sh(f"scancel {job}")
    assert "roll_unfinished" in first.play(playbook=AUDIT).outcome[1]

    for signs in (["Take turns", "dpkg remove nvidia-dkms-535"], ["Load the module"], ["Build deviceQuery"]):
        kill_after(first, *signs)
        assert [state for state, _why in cluster.nodes().values()] == ["drained", "idle"]
    kill_after(first, "Ask whether it may return")
    kill_after(first, "Take turns: batches", "Make sure that no job has started")

    run = play(first.inventory, **CHANGE)
    assert (run.code, set(run.outcomes.values())) == (0, {("verified",)})
    assert_all_in_service(hosts, cluster, NEW)


@pytest.mark.parametrize("sign", ["Return to the earlier stack", "dpkg remove nvidia-dkms-580"])
def test_a_canary_that_was_on_its_way_back_arrives(nodes, sign):
    hosts, cluster = started(nodes, 2)
    hosts[0].box.write("/etc/standin/faults/kernel", NEW)
    kill_after(hosts[0], "Note the failure", sign)
    run = play(hosts[0].inventory, **CHANGE)
    assert list(run.outcomes.values()) == [
        ("rolled_back", "check_failed", "pins_to_change"),
        ("not_run", "roll_stopped"),
    ]
    assert_all_in_service(hosts, cluster, OLD)


def test_a_host_that_was_left_out_of_service_and_is_refused_stops_the_roll(nodes):
    hosts, cluster = started(nodes, 2)
    kill_after(hosts[0], "Load the module")
    hosts[0].box.sh("mv /etc/os-release /root/ && echo ID=plan9 > /etc/os-release")
    first, second = play(hosts[0].inventory, **CHANGE).outcomes.values()
    assert (first[0], first[-1], second) == ("refused", "roll_unfinished", ("not_run", "roll_stopped"))
    assert ([state for state, _why in cluster.nodes().values()], hosts[1].loaded_driver()) == (["drained", "idle"], OLD)


def test_a_worker_that_outlives_its_controller_stops_draining(nodes):
    (host,), cluster = started(nodes, 1)
    cluster.submit("sleep 3600")
    with under_way(host.inventory, **CHANGE) as run:
        slurm.wait_until(lambda: cluster.nodes()[host.box.name][0], "draining", 300)
        run.kill()
        # Its output ends once no worker is left.
        run.communicate(timeout=60)
    run = host.play(**CHANGE, gpu_drain_timeout=0)
    assert (run.outcome, cluster.nodes()[host.box.name]) == (("busy", ["not_drained"], False), ("mixed", ""))

"""rollback.yml and the failure budget, on hosts with no scheduler."""

from lab import by_hand
from lab.rolls import NEW, OLD, calls, hooks
from lab.runs import AUDIT, ROLLBACK, UPGRADE, VERIFIED, play

LINK, LOG = "/opt/gpufleet/envs/tensorflow", "/root/hooks.log"
NOWHERE = "http://127.0.0.1:1"


def test_the_whole_stack_goes_back_with_no_source(new_machine, mirror, tmp_path):
    old = {"nvidia_driver_version": OLD, "cuda_version": "12.5.0", **by_hand.whole_stack(mirror)}
    new = {
        "nvidia_driver_version": "580",
        "cuda_version": "12.5.1",
        "tensorflow_version": "2.21",
        "cudnn_version": "9.5",
    }
    new |= {"cudnn_sha256": mirror.cudnn_sha256("9.5.1.17", 12), "cudnn_tarball": str(mirror.cudnn("9.5.1.17", 12))}
    machine = new_machine(
        "ubuntu 22.04", ["H100", "NVSwitch"], gpu_keep_old_versions=0, container_toolkit_version="v1.17"
    )
    assert machine.play(playbook=ROLLBACK).outcome == ("refused", ["no_way_back"], False)
    first = machine.play(**old)
    packages, environment = machine.packages(), machine.host.file(LINK).linked_to

    only_tensorflow = machine.play(playbook=UPGRADE, **old | {"tensorflow_version": "2.21"}, **hooks(tmp_path, LOG))
    assert (only_tensorflow.outcome, calls(machine, LOG)) == (VERIFIED, [])
    assert machine.play(playbook=ROLLBACK, **old).outcome == VERIFIED

    new["container_toolkit_version"] = "1.18"
    assert machine.play(**new).outcome == VERIFIED
    gone = dict.fromkeys(("gpu_nvidia_repo_url", "cudnn_mirror", "tensorflow_index_url"), NOWHERE)
    machine.box.sh(
        "sed -i 's|127.0.0.1:[0-9]*|127.0.0.1:1|' /etc/apt/sources.list /etc/apt/sources.list.d/*; apt-get clean"
    )
    preview = machine.play("--check", playbook=ROLLBACK, **new, **gone)
    assert (preview.code, f"install driver {OLD}" in preview.output, machine.loaded_driver()) == (0, True, NEW)
    run = machine.play(playbook=ROLLBACK, **new, **gone)
    assert (run.outcome, run.host["versions"]) == (("rolled_back", ["pins_to_change"], False), first.host["versions"])
    advice = [
        f'nvidia_driver_version: "{OLD}"',
        'cuda_version: "12.5.0"',
        'tensorflow_version: "2.19.1"',
        "cudnn_sha256",
    ]
    assert [words for words in [*advice, 'container_toolkit_version: "1.17.8"'] if words not in run.said] == []
    assert (machine.packages(), machine.host.file(LINK).linked_to) == (packages, environment)
    assert machine.play(playbook=AUDIT, **old, gpu_hash_files=True).outcome == VERIFIED


def test_a_runfiles_driver_comes_back(new_machine, mirror):
    machine = new_machine("ubuntu 22.04", ["L4"], whole_archive=True, gpu_stack="driver")
    assert machine.play(**by_hand.driver_runfile(mirror, "580.82.07")).outcome == VERIFIED
    machine.box.write("/etc/standin/faults/kernel", NEW)
    change = {"playbook": UPGRADE, "nvidia_driver_version": NEW, "nvidia_driver_migrate": True}
    assert (machine.play(**change).host["status"], machine.loaded_driver()) == ("rolled_back", "580.82.07")
    machine.box.sh("rm /var/lib/gpufleet/runfiles/*")
    machine.refuses("no_way_back", "gpu_keep_way_back", **change)


def test_the_roll_goes_on_within_its_budget_and_past_a_busy_or_sick_host(nodes):
    _canary, busy, sick, bad, worse, _last = hosts = nodes(6)
    busy.box.write("/etc/standin/faults/busy", "")
    sick.box.write("/etc/standin/faults/ecc", "")
    for host in (bad, worse):
        host.box.write("/etc/standin/faults/kernel", NEW)
    change = {"playbook": UPGRADE, "nvidia_driver_version": "580", "gpu_drain_timeout": 0}
    run = play(busy.inventory, **change, gpu_roll_max_failures=1)
    assert [outcome[:2] for outcome in run.outcomes.values()] == [
        ("verified",),
        ("not_run", "roll_stopped"),
        ("failed", "ecc_errors"),
        ("rolled_back", "check_failed"),
        ("rolled_back", "check_failed"),
        ("not_run", "roll_stopped"),
    ]
    assert [host.loaded_driver() for host in hosts] == [NEW] + [OLD] * 5
    assert busy.play(**change).outcome == ("busy", ["not_drained"], False)

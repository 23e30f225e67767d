"""Green means that the GPUs computed."""

import pytest
from lab.runs import VERIFIED, VERIFY

SECOND_GPU = "GPU-00000001"


def failed_checks(run):
    return [(check["name"], (check["gpu"] or "")[:12]) for check in run.host["checks"] if check["result"] == "failed"]


@pytest.mark.parametrize(
    ("name", "fault", "checks", "words"),
    [
        ("volta", "kernel", [("deviceQuery", SECOND_GPU)], "wrong values"),
        ("volta", "copy", [("bandwidthTest", SECOND_GPU)], "bytes changed"),
        ("volta", "gpu-lost", [("gpus", "")], "0000:3c:00.0 is on the PCI bus"),
        (
            "volta",
            "tensorflow-sees-no-gpu",
            [("tensorflow", "GPU-00000000"), ("tensorflow", SECOND_GPU)],
            "fall back to the CPU",
        ),
        (
            "volta",
            "tensorflow-on-cpu",
            [("tensorflow", "GPU-00000000"), ("tensorflow", SECOND_GPU)],
            "ran on /device:CPU:0",
        ),
        ("volta", "wrong-convolution", [("tensorflow", "GPU-00000000"), ("tensorflow", SECOND_GPU)], "convolution is"),
        ("ada", "kernel", [("driver kernel", "GPU-00000000")], "wrong values"),
    ],
)
def test_a_fault_fails_the_host(fleet, plant, name, fault, checks, words):
    plant(fleet[name], fault, SECOND_GPU if name == "volta" else "")
    run = fleet[name].play(playbook=VERIFY)
    assert (run.code, run.host["status"], failed_checks(run)) == (2, "failed", checks)
    assert words in run.host["problems"][0]["message"]


def test_site_verifies_again_only_after_a_failure_a_boot_or_a_change_of_gpus(fleet, plant):
    machine = fleet["hopper"]
    first = machine.play()
    plant(machine, "kernel")
    assert machine.play().host == first.host

    machine.box.restart()
    assert failed_checks(machine.play()) == [("deviceQuery", "GPU-00000000"), ("deviceQuery", SECOND_GPU)]

    assert machine.play("--check").host["status"] == "failed"

    machine.box.sh("rm /etc/standin/faults/kernel")
    mended = machine.play()
    assert (mended.outcome, mended.changed) == (VERIFIED, 0)

    plant(machine, "gpu-lost")
    assert failed_checks(machine.play()) == [("gpus", "")]


def test_a_gpu_that_left_the_bus_is_caught_by_the_expected_count(fleet):
    assert failed_checks(fleet["ada"].play(verify_expected_gpus=2)) == [("gpus", "")]


def test_a_busy_gpu_is_checked_only_with_consent(fleet, plant):
    plant(fleet["ada"], "busy")
    run = fleet["ada"].play(playbook=VERIFY)
    assert (run.outcome, run.host["checks"]) == (("busy", ["gpu_busy"], False), [])
    assert fleet["ada"].play(playbook=VERIFY, verify_busy_gpus=True).outcome == VERIFIED


def test_verify_does_not_pass_a_host_that_differs_from_its_pins(fleet):
    assert fleet["ada"].play(playbook=VERIFY, nvidia_driver_version="580").outcome == ("drifted", ["drifted"], False)

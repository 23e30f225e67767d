"""What is put off, and what is never rebooted."""

import pytest
from ansible_collections.gpufleet.stack.plugins.plugin_utils import activation, verdict
from ansible_collections.gpufleet.stack.plugins.plugin_utils.occupants import occupants
from ansible_collections.gpufleet.stack.plugins.plugin_utils.variables import ROLES
from probes import bare, plan, with_driver, with_toolkit

CTL, UVM = ["/dev/nvidiactl"], ["/dev/nvidia-uvm"]
CONTAINER = {"container": "docker-abc", "has_gpus_mounted": True}
ON_NOUVEAU = {**bare()["pci"], "gpus": [{"address": "0000:00:00.0", "device_id": "20b0", "bound_to": "nouveau"}]}


def process(name, devices=(), **more):
    plain = {"pid": "7", "age": 100, "unit": None, "container": None, "has_gpus_mounted": False, "folders": []}
    return {**plain, "name": name, "devices": list(devices), **more}


@pytest.mark.parametrize(
    ("found", "kind"),
    [
        (process("python", UVM), "job"),
        (process("python", UVM, unit="slurmd"), "job"),
        (process("blender", CTL), "user"),
        (process("nvidia-smi", CTL), "user"),
        (process("nvidia-smi", CTL, age=0), None),
        (process("nv-hostengine", UVM, unit="ssh"), "user"),
        (process("sleep", **CONTAINER), "user"),
        (process("nv-hostengine", UVM, unit="nvidia-dcgm"), "service"),
        (process("dcgm-exporter", CTL, **CONTAINER), "service"),
        (process("agent", UVM, unit="ours"), "service"),
        (process("Xorg", CTL), None),
        (process("qemu-system-x86", ["/dev/vfio/12"]), "bystander"),
        (process("python", folders=["/opt/gpufleet/builds/tensorflow-2.19.1-1"]), "bystander"),
    ],
)
def test_jobs_are_told_from_services(found, kind):
    sorted_out = occupants(bare(processes=[found]), ["ours.service"], drained=False)
    kinds = {
        "job": sorted_out.jobs,
        "user": sorted_out.users,
        "service": sorted_out.services,
        "bystander": sorted_out.bystanders,
    }
    assert next((name for name, members in kinds.items() if members), None) == kind


def test_a_drained_node_is_busy_with_jobs_but_not_with_its_device_plugin():
    probe = bare(processes=[process("nvidia-device-p", CTL, has_gpus_mounted=True), process("python", UVM)])
    assert [user["name"] for user in occupants(probe, [], drained=True).users] == ["python"]


@pytest.mark.parametrize(
    ("loaded", "waiting"),
    [("535.247.01", ["nvidia_driver"]), ("515.65.01", ["nvidia_driver", "cuda", "cudnn", "tensorflow"])],
)
def test_only_what_runs_on_the_loaded_driver_goes_ahead_of_it(loaded, waiting):
    probe = with_driver(bare("ubuntu 22.04", processes=[process("python", UVM)]), loaded)
    assert list(plan(probe, nvidia_driver_version="580", tensorflow_version="2.19").put_off) == waiting


@pytest.mark.parametrize(("folders", "waiting"), [([], ["cuda"]), (["/opt/gpufleet/builds/a-2.19.1-1"], [])])
def test_the_default_toolkit_does_not_move_under_a_program_that_may_load_more_of_it(folders, waiting):
    user = process("solver", folders=["/usr/local/cuda-12.5", *folders])
    probe = with_toolkit(with_driver(bare(processes=[user]), "580.95.05"), "12.5.1")
    assert list(plan(probe, gpu_stack="cuda", cuda_version="12.6").put_off) == waiting


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({}, None),
        ({"boot": [activation.CONTROLLERS_BOOT]}, "runs Ansible"),
        ({"schedulers": ["Slurm"]}, "Slurm node"),
        ({"processes": [process("qemu-system-x86", ["/dev/vfio/12"])]}, "qemu-system-x86"),
    ],
)
def test_who_is_rebooted(state, reason):
    made = plan(
        with_driver(bare(pci=ON_NOUVEAU, **state), "580.95.05", loaded=None), gpu_stack="driver", gpu_allow_reboot=True
    )
    assert ("reboot" in made.todo) == (not reason)
    assert (reason or "") in verdict.at_end(made, ROLES).problems[0].message


def test_a_mig_layout_that_cannot_be_read_is_not_dropped_by_a_reload():
    probe = with_driver(bare(has_mig_instances=True), "580.95.05", loaded="580.82.07")
    probe["smi"]["error"] = "Driver/library version mismatch"
    assert plan(probe, gpu_stack="driver").steps["nvidia_driver"].details["activation"] == "reboot"


def test_no_reboot_into_a_module_that_secure_boot_refuses():
    probe = with_driver(bare(pci=ON_NOUVEAU), "580.95.05", loaded=None)
    probe["kernels"][0]["module"]["accepted"] = False
    outcome = verdict.judge(plan(probe, gpu_stack="driver", gpu_allow_reboot=True), "activate", ROLES)
    assert (outcome.status, "Secure Boot" in outcome.problems[0].message) == ("failed", True)

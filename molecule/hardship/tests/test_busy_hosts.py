"""Jobs, schedulers, services and containers."""

import subprocess

import pytest
from lab import by_hand
from lab.runs import PLAN, VERIFIED

BUSY = ("busy", ["gpu_busy"], False)
GPU = "GPU-00000000-1111-2222-3333-444444444444"
DRIVER_FILES = "find /usr/lib/x86_64-linux-gnu/libcuda* /usr/bin/nvidia-* /lib/modules -printf '%p %C@\\n'"
LAYOUT = f"nvidia-smi mig -i {GPU} -lgi; nvidia-smi mig -i {GPU} -lci"


@pytest.fixture(scope="module")
def machine(new_machine, mirror):
    machine = new_machine("ubuntu 22.04", ["H100", "NVSwitch"], **by_hand.whole_stack(mirror))
    assert machine.play(nvidia_driver_version="580.82.07").outcome == VERIFIED
    return machine


def holding(device):
    return f"exec sleep infinity 3<>/dev/{device}"


def test_a_job_keeps_its_driver_and_what_cannot_hurt_it_goes_ahead(machine):
    job, files = machine.start("train", holding("nvidia-uvm")), machine.box.sh(DRIVER_FILES)
    pins = {"nvidia_driver_version": "580.95.05", "tensorflow_version": "2.21", "gpu_allow_reboot": True}
    run = machine.play(**pins)
    assert (run.outcome, f"pid {job}, in train.service" in run.said) == (BUSY, True)
    assert list(run.host["versions"].values())[::3] == ["580.82.07", "2.21.0"]
    assert (machine.box.sh(DRIVER_FILES), machine.pid_of("train")) == (files, job)
    review = machine.play(playbook=PLAN, **pins)
    assert (review.code, "install driver 580.95.05" in review.review) == (0, True)
    machine.box.sh("systemctl stop train")


@pytest.mark.parametrize(("unit", "name"), [("slurmd", "Slurm"), ("kubelet", "Kubernetes")])
def test_an_idle_node_of_a_scheduler_keeps_its_live_driver(machine, unit, name):
    machine.start(unit, "exec sleep infinity")
    machine.refuses("node_in_service", name, "gpu_drained", gpu_stack="driver", nvidia_driver_version="620")
    machine.box.sh(f"systemctl stop {unit}")


def test_services_modules_and_mig_are_back_after_a_reload(machine):
    machine.start("slurmd", "exec sleep infinity")
    machine.box.sh(
        f"modprobe nvidia-peermem; nvidia-smi -i {GPU} -mig 1; nvidia-smi mig -i {GPU} -cgi 9:4,19:0,14:2; "
        f"nvidia-smi mig -i {GPU} -gi 1 -cci 0,0,0; nvidia-smi mig -i {GPU} -gi 3 -cci 1"
    )
    units = ["nvidia-dcgm", "dcgm-exporter", "site-monitor"]
    pids, layout = [machine.start(unit, holding("nvidiactl")) for unit in units], machine.box.sh(LAYOUT)
    pins = {"gpu_stack": "driver", "nvidia_driver_version": "620", "gpu_drained": False}
    machine.box.sh("systemctl stop slurmd")
    machine.refuses("gpu_busy", "site-monitor.service", "nvidia_driver_services", status="busy", **pins)
    machine.box.sh("systemctl start slurmd")
    assert machine.play(**{**pins, "gpu_drained": True}, nvidia_driver_services=["site-monitor"]).outcome == VERIFIED
    assert (machine.loaded_driver(), machine.box.sh(LAYOUT)) == ("620.70.10", layout)
    assert machine.host.file("/sys/module/nvidia_peermem").exists
    assert {machine.pid_of(unit) for unit in [*units, "nvidia-fabricmanager"]}.isdisjoint([0, *pids])
    machine.box.sh(f"systemctl stop slurmd {' '.join(units)}")


def test_fabric_manager_is_matched_to_the_driver(machine):
    by_hand.install(machine, "nvidia-fabricmanager-535")
    assert machine.play(gpu_stack="driver").outcome == VERIFIED
    managers = {name: version for name, version in machine.packages().items() if "fabric" in name}
    assert managers == {"nvidia-fabricmanager": "620.70.10-0ubuntu1"}
    assert machine.host.service("nvidia-fabricmanager").is_running


def test_a_module_that_is_older_than_its_libraries(machine):
    job = machine.start("train", holding("nvidia-uvm"))
    machine.box.sh("echo 580.82.07 > /sys/module/nvidia/version")
    machine.refuses(
        "reboot_required",
        "module 580.82.07",
        f"pid {job}",
        status="reboot_required",
        gpu_stack="driver",
        gpu_allow_reboot=True,
    )
    machine.box.sh("systemctl stop train")
    assert (machine.play(gpu_stack="driver").outcome, machine.loaded_driver()) == (VERIFIED, "620.70.10")


def test_a_container_keeps_its_gpus(machine):
    library = "/usr/lib/x86_64-linux-gnu/libcuda.so.620.70.10"
    script = f"mount --bind {library} {library}; echo; exec setpriv --reuid=1000 cat"
    argv = machine.box.enter(f"exec unshare --mount sh -c '{script}'", ["--all"])
    reloads = "journalctl _PID=1 | grep -c Reloading"
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as container:
        container.stdout.readline()
        before = machine.box.sh(reloads)
        machine.refuses("gpu_busy", "in a container", status="busy", gpu_stack="driver", nvidia_driver_version="580")
        assert machine.play(gpu_stack="cuda", cuda_version="12.6").outcome == VERIFIED
        assert "daemon-reload" in machine.box.sh("cat /var/lib/dpkg/info/cuda-toolkit-12-6-*.postinst")
        assert machine.box.sh(reloads) == before


def talking_to(machine, python, script):
    argv = ["podman", "--runtime=runc", "exec", "-i", machine.box.container, python, "-uc", script]
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_a_program_loads_the_rest_of_the_cudnn_that_it_started_with(machine, mirror):
    script = (
        "from ctypes import CDLL; CDLL('libcudnn.so.9'); print(); input(); print(CDLL('libcudnn_late.so.9').part())"
    )
    pins = {"gpu_stack": "cudnn", "cudnn_version": "9.5.1", "cudnn_sha256": mirror.cudnn_sha256("9.5.1.17", 12)}
    with talking_to(machine, "python3", script) as program:
        program.stdout.readline()
        assert machine.play(**pins).outcome == BUSY
        assert program.communicate("\n")[0] == "90300\n"
    assert machine.play(**pins).outcome == VERIFIED


def test_old_environments_go_only_when_unused(machine):
    def builds():
        return machine.box.sh("ls /opt/gpufleet/builds").split()

    pins = {"gpu_keep_old_versions": 0, "tensorflow_version": "2.21"}
    machine.box.write("/opt/gpufleet/builds/tensorflow-2.19.1-1/notes.txt", "somebody's")
    script = "print(); input(); import tensorflow.late as late; print(late.VERSION)"
    with talking_to(machine, "/opt/gpufleet/envs/tensorflow/bin/python", script) as program:
        program.stdout.readline()
        assert machine.play(**pins, tensorflow_extra_packages=["keras"]).outcome == VERIFIED
        assert program.communicate("\n")[0] == "2.21.0\n"
    assert builds() == ["tensorflow-2.19.1-1", "tensorflow-2.21.0-1", "tensorflow-2.21.0-2"]
    assert machine.play(**pins, tensorflow_extra_packages=["numpy"]).outcome == VERIFIED
    # The second build is the way back.
    assert builds() == ["tensorflow-2.19.1-1", "tensorflow-2.21.0-2", "tensorflow-2.21.0-3"]

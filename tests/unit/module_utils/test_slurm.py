"""What the lab's one Slurm release cannot show. The listings are written after the sources of 20.11 and 26.11."""

import os

import pytest
from ansible_collections.gpufleet.stack.plugins.module_utils import slurm
from ansible_collections.gpufleet.stack.plugins.module_utils.problems import RefusalError

OURS = "gpufleet: upgrade"


def shown(state, reason="", more="", started=2**40):
    lines = [
        "NodeName=gpu1 Arch=x86_64 CoresPerSocket=8 ",
        f"State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A",
        f"BootTime=100 SlurmdStartTime={started}",
        more,
        f"Reason={reason} [root@1700000000]" if reason else "",
        "Comment=State=IDLE Reason=none",
    ]
    return "\n   ".join(filter(None, lines)) + "\n\n"


class Controller:
    """Shows the node's listings in turn, and the last for ever."""

    def __init__(self):
        self.listings, self.updates, self.answers = [], [], {"squeue": "", "aliases": ""}

    def ask(self, command, *arguments):
        if arguments[0] == "update":
            self.updates.append(arguments[2:])
            return ""
        if "node" in arguments:
            return self.listings.pop(0) if len(self.listings) > 1 else self.listings[0]
        return self.answers[arguments[-1] if command == "scontrol" else command]


@pytest.fixture
def run_slurmd(tmp_path, monkeypatch):
    monkeypatch.setattr(slurm, "PROCESSES", tmp_path)
    monkeypatch.setattr(slurm, "CONFIGLESS_COPY", str(tmp_path / "absent"))
    (tmp_path / "self/ns").mkdir(parents=True)
    (tmp_path / "self/ns/pid").symlink_to("pid:[1]")

    def run(*arguments, pid=7, uid=0, namespace="pid:[1]", program="/site/sbin/slurmd"):
        folder = tmp_path / str(pid)
        (folder / "ns").mkdir(parents=True)
        (folder / "ns/pid").symlink_to(namespace)
        (folder / "exe").symlink_to(program)
        (folder / "status").write_text(f"Name:\tslurmd\nUid:\t{uid}\t0\t0\t0\n")
        (folder / "cmdline").write_text("\0".join(["slurmd", *arguments, ""]))
        (folder / "stat").write_text(f"{pid} (slurmd) S {'0 ' * 18}100 0\n")

    return run


@pytest.fixture
def controller(monkeypatch, run_slurmd):
    controller = Controller()
    monkeypatch.setattr(slurm, "_ask", controller.ask)
    monkeypatch.setattr(slurm, "RETURN_SECONDS", 0)
    monkeypatch.setattr(slurm.time, "sleep", lambda _seconds: None)
    return controller


@pytest.mark.parametrize(
    ("state", "reason", "command"),
    [
        ("IDLE*+DRAIN", OURS, "State=UNDRAIN"),
        ("DOWN*+DRAIN", OURS, "State=RESUME"),
        ("MAINT+DRAIN", OURS, "State=UNDRAIN"),
        ("DOWN+DRAIN+NOT_RESPONDING", f"{OURS} : Not responding", "State=RESUME"),
        ("IDLE+DRAIN+DEGRADED", OURS, "State=UNDRAIN"),
    ],
)
def test_our_drain_is_lifted(controller, run_slurmd, state, reason, command):
    run_slurmd()
    controller.listings = [shown(state, reason), shown("IDLE+CLOUD+POWER_DOWN")]
    assert slurm.resume("gpu1") is True
    assert controller.updates == [(command,)]


def test_resume_waits_for_the_new_slurmd_to_register(controller, run_slurmd, monkeypatch):
    monkeypatch.setattr(slurm, "RETURN_SECONDS", 5)
    run_slurmd()
    controller.listings = [shown("IDLE+DRAIN", OURS, started=200), shown("DOWN+DRAIN", OURS), shown("IDLE")]
    assert slurm.resume("gpu1") is True
    assert controller.updates == [("State=RESUME",)]


@pytest.mark.parametrize(("reason", "resumed"), [("Node unexpectedly rebooted", True), ("bad fan", False)])
def test_a_node_that_goes_down_just_after_the_resume(controller, run_slurmd, reason, resumed):
    run_slurmd()
    controller.listings = [shown("IDLE+DRAIN", OURS), shown("DOWN", reason), shown("IDLE")]
    assert slurm.resume("gpu1") is resumed
    assert (("State=RESUME",) in controller.updates) is resumed


def test_since_23_02_a_missing_gpu_replaces_any_reason(controller):
    reason = "gres/gpu count reported lower than configured (0 < 8)"
    controller.listings = [shown("IDLE+DRAIN+INVALID_REG", reason)]
    assert (slurm.resume("gpu1"), slurm.look("gpu1").reason, controller.updates) == (False, reason, [])


@pytest.mark.parametrize("after", [("IDLE*",), ("IDLE+NOT_RESPONDING",), ("DOWN*", "Not responding")])
def test_a_node_that_never_answers_stays_ours(controller, run_slurmd, after):
    run_slurmd()
    controller.listings = [shown("DOWN+DRAIN", OURS), shown(*after)]
    with pytest.raises(RefusalError, match="stays drained"):
        slurm.resume("gpu1")
    assert controller.updates[-1] == ("State=DRAIN", f"Reason={OURS}")


@pytest.mark.parametrize(
    ("listing", "words"),
    [
        (("ALLOCATED#",), "powering"),
        (("MIXED+CLOUD+POWERING_UP",), "powering"),
        (("REBOOT+DRAIN", "Reboot ASAP"), "reboot"),
        (("IDLE+DRAIN+REBOOT_REQUESTED", "Reboot ASAP"), "reboot"),
        (("IDLE+DRAIN", "fan", "LastBusyTime=5 ResumeAfterTime=1800000000"), "ResumeAfter"),
        (("IDLE+COMPLETING+DRAIN", OURS), "allocation"),
        (("DOWN*", "Not responding"), "ReturnToService=1"),
    ],
)
def test_a_node_without_jobs_may_not_be_free(controller, listing, words):
    controller.listings, controller.answers["config"] = [shown(*listing)], "ReturnToService         = 1\n"
    (obstacle,) = slurm.drain("gpu1", "upgrade")
    assert words in obstacle
    assert controller.updates == []


def test_array_and_heterogeneous_jobs(controller):
    controller.listings = [shown("MIXED+DRAIN", OURS)]
    controller.answers["squeue"] = "12_3 RUNNING\n14+1 STAGE_OUT\n"
    assert slurm.drain("gpu1", "upgrade") == ["job 12_3 (RUNNING)", "job 14+1 (STAGE_OUT)"]
    controller.listings = [shown("IDLE+DRAIN", OURS, "LastBusyTime=5 ResumeAfterTime=None")]
    controller.answers["squeue"] = ""
    assert slurm.drain("gpu1", "upgrade") == []


@pytest.mark.parametrize(
    ("listing", "jobs"),
    [("", ""), ("Node gpu1 not found\n", ""), (shown("IDLE") * 2, ""), (shown("IDLE"), "slurm_load_jobs error\n")],
)
def test_a_strange_answer_is_not_an_empty_node(controller, listing, jobs):
    controller.listings, controller.answers["squeue"] = [listing], jobs
    with pytest.raises(RefusalError):
        slurm.drain("gpu1", "upgrade")


@pytest.mark.parametrize("arguments", [["-N", "gpu1"], ["--systemd", "-Ngpu1"], ["-DvN", "gpu1", "-f", "/a/N"]])
def test_the_name_that_slurmd_was_given(controller, run_slurmd, arguments):
    run_slurmd(*arguments, program="/site/sbin/slurmd (deleted)")
    controller.listings = [shown("IDLE")]
    assert slurm.find_node(None) == "gpu1"


def test_a_dynamic_node_is_found_by_its_host(controller, monkeypatch):
    monkeypatch.setattr(slurm.socket, "gethostname", lambda: "box1.example.org")
    controller.listings = [shown("IDLE+DYNAMIC_FUTURE")]
    controller.answers["nodes"] = "\n".join(
        f"NodeName={node} Arch=x86_64 NodeHostName={host} State=IDLE"
        for node, host in (("gpu0", "box10"), ("gpu1", "box1"))
    )
    assert slurm.find_node(None) == "gpu1"


def test_a_host_of_several_nodes_is_refused(controller, run_slurmd):
    run_slurmd("-N", "gpu1")
    run_slurmd("-N", "gpu2", pid=8)
    with pytest.raises(RefusalError, match="gpu1, gpu2"):
        slurm.find_node("gpu1")


@pytest.mark.parametrize(
    ("owner", "trusted"), [({}, True), ({"uid": 1000}, False), ({"namespace": "pid:[2]"}, False)], ids=str
)
def test_commands_come_from_beside_the_hosts_own_slurmd(run_slurmd, tmp_path, monkeypatch, owner, trusted):
    for folder, state in (("beside", "IDLE"), ("path", "MIXED")):
        (tmp_path / folder / "bin").mkdir(parents=True)
        (tmp_path / folder / "bin/scontrol").write_text(f"#!/bin/sh\nprintf '{shown(state)}'\n")
        (tmp_path / folder / "bin/scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/path/bin{os.pathsep}{os.defpath}")
    run_slurmd(program=tmp_path / "beside/sbin/slurmd", **owner)
    assert slurm.look("gpu1").state == ("IDLE" if trusted else "MIXED")

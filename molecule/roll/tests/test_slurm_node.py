"""The drain of one node, against real Slurm."""

import json
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from lab import slurm
from lab.slurm import CONF, wait_until

MODULE_UTILS = Path(__file__).parents[3] / "plugins/module_utils"
CALL = """
import json, sys
sys.path.insert(0, "/srv")
from module_utils import problems, slurm
function, arguments, slurm.RETURN_SECONDS = json.load(sys.stdin)
try:
    print(json.dumps(getattr(slurm, function)(*arguments)))
except problems.RefusalError as refusal:
    print(json.dumps(refusal.result()))
"""
PAUSE = "#!/bin/sh\nwhile [ -e /tmp/pause ]; do sleep 0.2; done\n"
IDLE = ("idle", "")
OURS = ("drained", "gpufleet: new driver")


def call_on(box, function, *arguments, patience=30, environment=""):
    request = json.dumps([function, arguments, patience])
    return json.loads(box.sh(f"{environment} /usr/bin/python3 -c {shlex.quote(CALL)}", request))


def refusal(result):
    (problem,) = result["problems"]
    assert problem["code"] == "drain_failed"
    return f"{problem['message']} {problem['fix']}"


class Site:
    def __init__(self, head, box):
        self.cluster = slurm.start_cluster(
            head,
            [box],
            PrologSlurmctld="/usr/local/bin/pause",
            Epilog="/usr/local/bin/pause",
            SlurmctldParameters="enable_configless",
            MessageTimeout=3,
        )
        self.head, self.box, self.name = head, box, box.name
        self.conf = head.sh(f"cat {CONF}")
        self.call = partial(call_on, box)

    def drain(self, **options):
        return self.call("drain", self.name, "new driver", **options)

    def resume(self, **options):
        return self.call("resume", self.name, **options)

    def state(self):
        return self.cluster.nodes()[self.name]

    def admin(self, settings):
        self.cluster.sh(f"scontrol update NodeName={self.name} {settings}")

    def job(self, *options, state="RUNNING"):
        job = self.cluster.submit("sleep 600", *options)
        wait_until(lambda: self.cluster.jobs()[job], state)
        return job

    def configure(self, conf):
        for box in (self.head, self.box):
            box.write(CONF, conf)
        self.head.sh("systemctl restart slurmctld")
        self.box.sh("systemctl restart slurmd")
        wait_until(self.state, IDLE)

    def reset(self):
        self.head.sh("rm -f /tmp/pause; systemctl stop slurmctld; rm -r /var/lib/slurm/slurmctld/*")
        self.box.sh("rm -f /tmp/pause /etc/default/slurmd; systemctl reset-failed")
        self.head.sh("systemctl reset-failed")
        self.configure(self.conf)


@pytest.fixture(scope="module")
def shared_site(new_machine):
    head, box = (new_machine("debian 12", [], whole_archive=True).box for _role in ("head", "node"))
    for host in (head, box):
        slurm.install(host)
        host.write("/usr/local/bin/pause", PAUSE)
        host.sh("chmod +x /usr/local/bin/pause")
        for name in ("slurm.py", "system.py", "problems.py"):
            host.write(f"/srv/module_utils/{name}", (MODULE_UTILS / name).read_text())
    return Site(head, box)


@pytest.fixture
def site(shared_site):
    yield shared_site
    shared_site.reset()


def test_only_this_hosts_node_is_found(site):
    site.configure(f"{site.conf}NodeName=other NodeAddr=127.0.0.1 Port=1 State=FUTURE\n")
    site.cluster.sh("scontrol update NodeName=other State=DOWN Reason=absent")
    assert site.call("find_node", None) == site.call("find_node", site.name) == site.name
    assert f"this host is {site.name}" in refusal(site.call("find_node", "other"))
    assert "Node nobody not found" in refusal(site.call("find_node", "nobody"))
    assert "knows no node" in refusal(call_on(site.head, "find_node", None))
    for name in ("ALL", f"{site.name},other", "--help"):
        assert name in refusal(site.call("drain", name, "new driver"))
    assert site.state() == IDLE


def test_jobs_finish_and_queued_ones_wait_for_the_resume(site):
    running = site.cluster.submit("until rm /tmp/finish; do sleep 0.2; done", "--job-name=secret")
    wait_until(site.cluster.jobs, {running: "RUNNING"})
    assert site.drain() == site.drain(environment="SQUEUE_USERS=ops") == [f"job {running} (RUNNING)"]
    assert site.state() == ("draining", "gpufleet: new driver")
    queued = site.cluster.submit("true")
    site.box.sh("touch /tmp/finish")
    wait_until(site.drain, [])
    assert site.cluster.jobs() == {running: "COMPLETED", queued: "PENDING"}
    assert site.resume() is True
    wait_until(site.cluster.jobs, {running: "COMPLETED", queued: "COMPLETED"})
    assert site.resume() is True


def test_every_kind_of_allocation_counts(site):
    site.cluster.sh(f"scontrol create PartitionName=unseen Nodes={site.name} Hidden=YES")
    suspended = site.job()
    site.cluster.sh(f"scontrol suspend {suspended}")
    hidden = site.job("--partition=unseen")
    site.head.sh("touch /tmp/pause")
    configuring = site.job(state="CONFIGURING")
    assert set(site.drain()) == {
        f"job {suspended} (SUSPENDED)",
        f"job {hidden} (RUNNING)",
        f"job {configuring} (CONFIGURING)",
    }
    site.head.sh("rm /tmp/pause")
    site.cluster.sh(f"scancel {configuring} {hidden}")
    wait_until(site.drain, [f"job {suspended} (SUSPENDED)"])
    site.box.sh("touch /tmp/pause")
    site.cluster.sh(f"scancel {suspended}")
    assert site.drain() == [f"job {suspended} (COMPLETING)"]
    site.box.sh("rm /tmp/pause")
    wait_until(site.drain, [])


def test_a_busy_node_returns_to_service_with_its_job(site):
    job = site.job()
    assert site.drain() == [f"job {job} (RUNNING)"]
    assert site.resume() is True
    assert (site.state(), site.cluster.jobs()) == (("mixed", ""), {job: "RUNNING"})
    site.cluster.sh(f"scancel {job}")
    wait_until(site.state, IDLE)


@pytest.mark.parametrize("state", ["DRAIN", "DOWN", "FAIL"])
def test_an_admins_reason_stays(site, state):
    for ours_first in (False, True):
        if ours_first:
            site.admin("State=RESUME")
            assert site.drain() == []
        site.admin(f"State={state} Reason='bad fan, not gpufleet: ask Kim'")
        assert site.drain() == []
        assert site.call("explain", site.name, "failed") is None
        assert site.resume() is False
        shown, reason = site.state()
        assert shown.startswith(("drain", state.lower()))
        assert reason == "bad fan, not gpufleet: ask Kim"


def test_a_node_that_slurm_would_put_back_is_not_free(site):
    site.configure(f"{site.conf}ReturnToService=2\n")
    site.admin("State=DOWN Reason=fan")
    assert "ReturnToService=2" in site.drain()[0]
    assert site.state() == ("down", "fan")


def test_a_reason_is_only_text(site):
    site.call("explain", site.name, "failed")
    assert site.state() == IDLE
    site.drain()
    site.call("explain", site.name, 'State=RESUME $(true);\n[a@b] "quoted"')
    assert site.state() == ("drained", "gpufleet: State=RESUME $(true); [a@b] 'quoted'")
    assert site.resume() is True


def test_slurm_notices_the_restart_of_a_lab_host(site):
    # Slurm compares whole seconds.
    time.sleep(2)
    site.box.restart()
    wait_until(site.state, ("down", "Node unexpectedly rebooted"))
    assert site.resume() is False


@pytest.mark.parametrize("policy", [0, 1, 2])
def test_resume_after_a_quick_reboot_and_after_a_long_one(site, policy):
    site.configure(f"{site.conf}ReturnToService={policy}\nSlurmdTimeout=6\n")
    assert site.drain() == []
    site.box.restart()
    assert (site.resume(), site.state()) == (True, IDLE)

    assert site.drain() == []
    site.box.sh("systemctl stop slurmd")
    wait_until(lambda: "State=DOWN" in site.cluster.sh("scontrol show node"), True)
    site.box.restart()
    assert (site.resume(), site.state()) == (True, IDLE)
    job = site.cluster.submit("true")
    wait_until(site.cluster.jobs, {job: "COMPLETED"})


def test_resume_waits_for_slurmd(site):
    site.drain()
    site.box.sh("systemctl stop slurmd")
    assert "slurmd is not running" in refusal(site.resume(patience=1))
    with ThreadPoolExecutor() as pool:
        resumed = pool.submit(site.resume)
        time.sleep(2)
        assert site.state() == OURS
        site.box.sh("systemctl start slurmd")
        assert resumed.result() is True


def test_a_node_whose_slurmd_started_without_its_gpu_stays_out(site):
    gres, gpu = "/etc/slurm/gres.conf", "Name=gpu File=/dev/null\n"
    site.box.write(gres, gpu)
    checked = site.conf.replace("SlurmdParameters=config_overrides", "GresTypes=gpu")
    site.configure(checked.replace("CPUs=2", "CPUs=1 Gres=gpu:1"))
    site.drain()
    site.box.sh(f"rm {gres}; systemctl restart slurmd")
    wait_until(lambda: site.state()[0], "inval", 10)
    assert "restart slurmd" in refusal(site.resume())
    site.box.write(gres, gpu)
    site.box.sh("systemctl restart slurmd")
    assert (site.resume(), site.state()) == (True, IDLE)


def test_a_silent_controller_is_not_an_empty_node(site):
    site.drain()
    site.head.sh("systemctl stop slurmctld")
    for result in (site.drain(), site.call("_jobs", site.name), site.resume(patience=0)):
        assert "Unable to contact slurm controller" in refusal(result)


@pytest.mark.parametrize("way", ["option", "variable", "configless"])
def test_the_configuration_is_slurmds_own(site, way):
    port = site.conf.split("SlurmctldPort=")[1].split()[0]
    defaults = {
        "option": "SLURMD_OPTIONS='-f /srv/slurm.conf'",
        "variable": "SLURM_CONF=/srv/slurm.conf",
        "configless": f"SLURMD_OPTIONS='--conf-server 127.0.0.1:{port}'",
    }
    site.box.write("/etc/default/slurmd", defaults[way])
    site.box.sh(f"mv {CONF} /srv/slurm.conf; echo Forgotten=yes > {CONF}; systemctl restart slurmd")
    wait_until(lambda: site.call("find_node", None), site.name, 10)
    assert (site.drain(), site.state()) == ([], OURS)
    assert site.resume() is True


def test_a_node_named_by_slurmds_option_with_commands_off_the_path(site):
    site.box.write("/etc/default/slurmd", f"SLURMD_OPTIONS='-N {site.name}'")
    site.configure(site.conf.replace("NodeAddr=", "NodeHostname=elsewhere NodeAddr="))
    assert site.call("find_node", None, environment="PATH=/nowhere") == site.name

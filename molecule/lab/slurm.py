"""Real Slurm, from Debian's packages, on lab hosts."""

import secrets
import shlex
import time
from dataclasses import dataclass

from .hosts import LabHost, free_port

CONF = "/etc/slurm/slurm.conf"
SETTINGS = {
    "ClusterName": "lab",
    "SlurmUser": "slurm",
    "StateSaveLocation": "/var/lib/slurm/slurmctld",
    "SlurmdSpoolDir": "/var/lib/slurm/slurmd",
    "SlurmctldPidFile": "/run/slurmctld.pid",
    "SlurmdPidFile": "/run/slurmd.pid",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SlurmdLogFile": "/var/log/slurm/slurmd.log",
    # Each daemon listens on the address of its host's name alone.
    "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
    # A container has no cgroups to hand out.
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/none",
    "MpiDefault": "none",
    "MailProg": "/bin/true",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_CPU",
    "SlurmdParameters": "config_overrides",
    "SchedulerParameters": "sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1",
    "MinJobAge": 86400,
    # A job that loses its node must show as NODE_FAIL, not run again and end well.
    "JobRequeue": 0,
}
# A container has this machine's uptime. With -b, its first slurmd after each start reports a boot, as on a real host.
REPORT_BOOT = """[Service]
Environment=BOOT=-b
EnvironmentFile=-/run/slurmd-has-run
ExecStart=
ExecStart=/usr/sbin/slurmd -D -s $BOOT $SLURMD_OPTIONS
ExecStartPost=/bin/sh -c 'echo BOOT= > /run/slurmd-has-run'
"""


def install(box):
    """Install the packages, with the daemons off."""
    box.sh(
        "export DEBIAN_FRONTEND=noninteractive; cd /usr/sbin\n"
        "printf '#!/bin/sh\\nexit 101\\n' > policy-rc.d; chmod +x policy-rc.d\n"
        "apt-get update; apt-get install -y --no-install-recommends slurmctld slurmd slurm-client munge 2>&1\n"
        "rm policy-rc.d; apt-get clean; systemctl disable slurmctld slurmd munge 2>&1"
    )


@dataclass(frozen=True)
class Cluster:
    head: LabHost

    def sh(self, script):
        return self.head.sh(script)

    def submit(self, script, *sbatch_options):
        """Queue a script, which runs as root on its node, and return the job's number."""
        argv = ["sbatch", "--parsable", "--chdir=/tmp", *sbatch_options]
        return int(self.head.sh(shlex.join(argv), f"#!/bin/bash\n{script}\n"))

    def nodes(self):
        """States are sinfo's, such as idle, mixed, allocated, draining, drained and down. A * means no answer."""
        rows = (line.split("|", 2) for line in self.sh("sinfo --all --Node --noheader -o '%N|%T|%E'").splitlines())
        return {name: (state, "" if reason == "none" else reason) for name, state, reason in rows}

    def jobs(self):
        """Return the state of each job of the last day, such as PENDING, RUNNING, COMPLETED or NODE_FAIL."""
        listing = self.sh("squeue --all --states=all --noheader -o '%A %T'")
        return {int(job): state for job, state in map(str.split, listing.splitlines())}


def wait_until(observe, wanted, seconds=60):
    deadline = time.monotonic() + seconds
    while (seen := observe()) != wanted:
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited for {wanted!r}, and saw {seen!r}")
        time.sleep(0.3)


def start_cluster(head, nodes, **settings):
    """The head may be one of the nodes. Settings are further lines of slurm.conf."""
    common = {**SETTINGS, "SlurmctldHost": f"{head.name}(127.0.0.1)", "SlurmctldPort": free_port(), **settings}
    lines = [
        *(f"{name}={value}" for name, value in common.items()),
        *(f"NodeName={box.name} NodeAddr=127.0.0.1 Port={free_port()} CPUs=2" for box in nodes),
        "PartitionName=main Nodes=ALL Default=YES",
    ]
    key = secrets.token_hex(64)
    for box in dict.fromkeys([head, *nodes]):
        box.write(CONF, "\n".join([*lines, ""]))
        box.write("/etc/munge/munge.key", key)
        for unit in ("slurmctld", "slurmd"):
            box.write(f"/etc/systemd/system/{unit}.service.d/lab.conf", _name_on_loopback(box))
        box.write("/etc/systemd/system/slurmd.service.d/boot.conf", REPORT_BOOT)
        box.sh("systemctl daemon-reload; systemctl enable --quiet --now munge")
    head.sh("systemctl enable --quiet --now slurmctld")
    for box in nodes:
        box.sh("systemctl enable --quiet --now slurmd")
    cluster = Cluster(head)
    wait_until(cluster.nodes, {box.name: ("idle", "") for box in nodes})
    return cluster


def _name_on_loopback(box):
    """Podman writes /etc/hosts anew at each start."""
    return f"[Service]\nExecStartPre=+/bin/sh -c 'echo 127.0.0.1 localhost {box.name} > /etc/hosts'\n"

"""Taking this host out of service in Slurm, and back. The reason on the node says whose drain it is."""

from __future__ import annotations

import os
import re
import shutil
import socket
import time
from pathlib import Path
from typing import NamedTuple

from . import system
from .problems import Problem, RefusalError

MARK = "gpufleet: "
PROCESSES = Path("/proc")
# Debian up to 12 installs it through its alternatives.
SLURMD_NAMES = ("slurmd", "slurmd-wlm")
USUAL_FOLDERS = ("/usr/local/bin", "/opt/slurm/bin", "/usr/local/slurm/bin", "/cm/shared/apps/slurm/current/bin")
CONFIGLESS_COPY = "/run/slurm/conf/slurm.conf"
# Others, such as SQUEUE_USERS and SLURM_CLUSTERS, would hide jobs.
INHERITED = ("PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER")
COMMAND_SECONDS = 90
# By default the controller pings a node every 100 s.
RETURN_SECONDS = 120
# Slurm 20.11 prints these where later releases print flags.
SIGNS = {"*": "NOT_RESPONDING", "#": "POWERING_UP", "@": "REBOOT_REQUESTED", "^": "REBOOT_ISSUED"}
ASK_BY_HAND = "Make `scontrol show node` and `squeue` work for root on this host, with slurmd running, and run again."
NAME_IT = "Set gpu_node_name, for this host alone, to its NodeName in Slurm."


class Slurmd(NamedTuple):
    program: Path
    node: str | None
    environment: dict[str, str]
    started: int


class Node(NamedTuple):
    name: str
    state: str
    reason: str
    slurmd_started: int
    resumes_by_itself: bool

    def has(self, *flags: str) -> bool:
        spelled_out = {flag for sign, flag in SIGNS.items() if sign in self.state}
        return not spelled_out.union(re.findall(r"[A-Z_]+", self.state)).isdisjoint(flags)

    @property
    def held(self) -> bool:
        return self.has("DRAIN", "DOWN", "FAIL")

    @property
    def ours(self) -> bool:
        # Later releases append to a reason, as in " : Not responding".
        return self.held and self.reason.startswith(MARK)

    @property
    def in_service(self) -> bool:
        return not self.held and not self.has("NOT_RESPONDING", "UNKNOWN")


def find_node(name: str | None) -> str:
    """Return this host's node. A name from the user must not contradict what Slurm says of this host."""
    own = _own_nodes()
    host = socket.gethostname()
    if len(own) > 1:
        raise _refusal(
            f"{host} is several Slurm nodes ({', '.join(own)}), and draining one would not free it.",
            "Drain and resume them with tasks of your own.",
        )
    if name:
        look(name)
        if own and own != [name]:
            raise _refusal(f"gpu_node_name is {name}, but to Slurm this host is {own[0]}.", NAME_IT)
        return name
    if not own:
        raise _refusal(f"Slurm knows no node on the host {host}.", NAME_IT)
    return look(own[0]).name


def drain(node: str, reason: str) -> list[str]:
    """Keep new jobs off the node, and return what stands between it and being free."""
    before = look(node)
    if before.has("POWERING_UP"):
        # A drain at this moment would requeue the jobs that wait for the node.
        return [*_jobs(node), "Slurm is powering the node up"]
    if not before.held or (before.ours and not before.has("DRAIN")):
        _update(node, "State=DRAIN", f"Reason={_marked(reason)}")
    elif before.ours and before.reason != _marked(reason):
        _update(node, f"Reason={_marked(reason)}")
    # In this order, as a job may have started until the drain took hold.
    jobs = _jobs(node)
    return jobs or _other_obstacles(look(node))


def explain(node: str, reason: str) -> None:
    if look(node).ours:
        _update(node, f"Reason={_marked(reason)}")


def resume(node: str) -> bool:
    """End our drain, and say whether the node is in service. If slurmd stays away, refuse and keep the drain."""
    before = _await_slurmd(node)
    if not before.ours:
        return _await_answer(node).in_service
    if before.has("INVALID_REG"):
        raise _refusal(
            f"slurmd found less hardware than Slurm expects, so {node} stays drained (State={before.state}).",
            "It may have started before the driver. Once nvidia-smi lists every GPU, restart slurmd and run again.",
        )
    # RESUME also cancels a requested reboot and returns GPUs that an admin drained, so it is for DOWN alone.
    _update(node, "State=RESUME" if before.has("DOWN") else "State=UNDRAIN")
    after = _await_answer(node)
    if after.reason == "Node unexpectedly rebooted":
        # Slurm has only now noticed the boot that took place under our drain.
        _update(node, "State=RESUME")
        after = _await_answer(node)
    if not after.in_service and (not after.held or after.reason == "Not responding"):
        # Left under Slurm's own reason, the node would not be ours to resume in the next run.
        _update(node, "State=DRAIN", f"Reason={before.reason}")
        raise _refusal(
            f"Slurm's controller gets no answer from {node} (State={after.state}), so it stays drained.",
            "See that the controller can reach slurmd on this host, and run again.",
        )
    return after.in_service


def look(node: str) -> Node:
    # To scontrol, some names are options or whole lists of nodes.
    if not re.fullmatch(r"\w[\w.-]*", node):
        raise _refusal(f"{node!r} is not the name of one Slurm node.", NAME_IT)
    text = _ask("scontrol", "--all", "show", "node", node)
    state = system.first_match(r"^ +State=(\S+)", text)
    if re.findall(r"^NodeName=(\S+)", text, re.MULTILINE) != [node] or not state:
        raise _refusal(f"Slurm does not describe {node} as one node: {text.strip()[:200]}", NAME_IT)
    reason = system.first_match(r"^ +Reason=(.*?)(?: \[[^\[\]]*@[^\[\]]*\])?$", text)
    started = system.first_match(r"\bSlurmdStartTime=(\d+)\s", text)
    return Node(node, state, reason or "", int(started or 0), bool(re.search(r"\bResumeAfterTime=\d", text)))


def _own_nodes() -> list[str]:
    daemons = _daemons()
    named = {daemon.node for daemon in daemons if daemon.node}
    if daemons and all(daemon.node for daemon in daemons):
        return sorted(named)
    # This is the search that slurmd makes for its own name.
    configured = _ask("scontrol", "show", "aliases").split()
    return sorted(named.union(configured or _dynamic_nodes()))


def _dynamic_nodes() -> list[str]:
    """These are not in slurm.conf. Only the controller knows from which host they registered."""
    host = socket.gethostname()
    listing = _ask("scontrol", "--all", "--oneliner", "show", "nodes")
    pairs = re.findall(r"^NodeName=(\S+) .*? NodeHostName=(\S+)", listing, re.MULTILINE)
    return [node for node, its_host in pairs if its_host in (host, host.split(".")[0])]


def _jobs(node: str) -> list[str]:
    # The default states are all that hold a node: running, configuring, stopped, suspended and completing.
    listing = _ask("squeue", "--all", "--local", "--noheader", f"--nodelist={node}", "--format=%i %T")
    jobs = []
    for line in listing.splitlines():
        job = re.fullmatch(r"(\d\S*) ([A-Z_]+)", line.strip())
        if not job:
            raise _refusal(f"squeue printed a line that is not a job: {line[:200]}", ASK_BY_HAND)
        jobs.append(f"job {job[1]} ({job[2]})")
    return jobs


def _other_obstacles(node: Node) -> list[str]:
    """Return why a node with no listed job is still not safe to change."""
    if node.has("ALLOCATED", "MIXED", "COMPLETING"):
        return [f"an allocation that squeue does not list (State={node.state})"]
    if node.has("REBOOT", "REBOOT_REQUESTED", "REBOOT_ISSUED"):
        return ["a reboot that Slurm was asked for"]
    if not node.held:
        return ["somebody has put the node back in service"]
    if node.resumes_by_itself:
        return ["Slurm is set to resume the node (ResumeAfter)"]
    if not node.has("DRAIN", "FAIL"):
        policy = system.first_match(r"^ReturnToService\s*= (\S+)", _ask("scontrol", "show", "config"))
        if policy != "0" and (policy != "1" or node.reason == "Not responding"):
            return [f"the node is down but not drained, so Slurm may return it to service (ReturnToService={policy})"]
    return []


def _await_slurmd(name: str) -> Node:
    """Wait while the drain is ours and slurmd has not registered. A later registration may set the node DOWN."""
    deadline = time.monotonic() + RETURN_SECONDS
    while True:
        late = time.monotonic() >= deadline
        daemons = _daemons()
        try:
            node = look(name)
        except RefusalError:
            # After a boot, munge, a shared slurm.conf or slurmd's copy of it may not be there yet.
            if late:
                raise
        else:
            # A clock that was set after slurmd started spoils the comparison, so at the end it is enough that it runs.
            if not node.ours or any(late or node.slurmd_started >= daemon.started for daemon in daemons):
                return node
            if late:
                raise _refusal(
                    f"slurmd is not running, so {name} stays drained (State={node.state}).",
                    "See `systemctl status slurmd`, start it, and run again.",
                )
        time.sleep(1)


def _await_answer(name: str) -> Node:
    deadline = time.monotonic() + RETURN_SECONDS
    node = look(name)
    while not (node.in_service or node.held) and time.monotonic() < deadline:
        time.sleep(1)
        node = look(name)
    return node


def _marked(reason: str) -> str:
    # scontrol takes a double quote at the end for syntax.
    return MARK + (" ".join(reason.replace('"', "'").split()) or "maintenance")


def _update(node: str, *settings: str) -> None:
    _ask("scontrol", "update", f"NodeName={node}", *settings)


def _ask(command: str, *arguments: str) -> str:
    """Run a Slurm command of the same installation, and with the same configuration, as the running slurmd."""
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    folders = [environment.get("PATH", os.defpath), *USUAL_FOLDERS]
    for daemon in _daemons()[:1]:
        environment.update(daemon.environment)
        folders = [str(daemon.program.parent.parent / "bin"), str(daemon.program.parent), *folders]
    program = shutil.which(command, path=os.pathsep.join(folders))
    if not program:
        raise _refusal(
            f"Slurm's {command} is not beside a running slurmd, on root's PATH or in {', '.join(USUAL_FOLDERS)}.",
            "Install Slurm's client commands on this host, and start slurmd.",
        )
    outcome = system.run([program, *arguments], COMMAND_SECONDS, {**environment, "SLURM_TIME_FORMAT": "%s"})
    if outcome.code:
        fix = NAME_IT if re.search(r"^Node \S+ not found", outcome.stdout, re.MULTILINE) else ASK_BY_HAND
        raise _refusal(f"`{command} {' '.join(arguments)}` failed: {outcome.tail(4)}", fix)
    return outcome.stdout


def _daemons() -> list[Slurmd]:
    daemons = []
    for process in PROCESSES.glob("[0-9]*"):
        program = Path(re.sub(r" \(deleted\)$", "", system.link_target(process / "exe") or ""))
        if program.name in SLURMD_NAMES and _is_the_hosts_root(process):
            arguments = system.read(process / "cmdline").split("\0")[1:]
            ticks = system.first_match(r".*\) (?:\S+ ){19}(\d+)", system.read(process / "stat"))
            if ticks:
                age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(ticks) / os.sysconf("SC_CLK_TCK")
                environment = _environment_of(arguments, system.read(process / "environ"))
                daemons.append(Slurmd(program, _option("N", arguments), environment, int(time.time() - age)))
    return daemons


def _is_the_hosts_root(process: Path) -> bool:
    """Any user or container can call a program slurmd, and root is about to run what lies beside it."""
    by_root = re.search(r"^Uid:\s+0\s+0\s", system.read(process / "status"), re.MULTILINE)
    return bool(by_root) and system.link_target(process / "ns/pid") == system.link_target(PROCESSES / "self/ns/pid")


def _environment_of(arguments: list[str], environ: str) -> dict[str, str]:
    pairs = (entry.partition("=")[::2] for entry in environ.split("\0"))
    environment = {name: value for name, value in pairs if name in INHERITED}
    server = system.first_match(r"^--conf-server[=\n](.+)", "\n".join(arguments))
    if server:
        environment["SLURM_CONF_SERVER"] = server
    if "SLURM_CONF_SERVER" in environment and os.path.exists(CONFIGLESS_COPY):
        # The commands would prefer a forgotten /etc/slurm/slurm.conf.
        environment["SLURM_CONF"] = CONFIGLESS_COPY
    elif file := _option("f", arguments):
        environment["SLURM_CONF"] = file
    return environment


def _option(letter: str, arguments: list[str]) -> str | None:
    """Return the value of one of slurmd's short options, which may be joined, as in -DNgpu1."""
    values = re.findall(rf"^-[bcDMsvZ]*{letter}\n?(.+)", "\n".join(arguments), re.MULTILINE)
    return values[-1] if values else None


def _refusal(message: str, fix: str) -> RefusalError:
    return RefusalError(Problem("drain_failed", message, fix))

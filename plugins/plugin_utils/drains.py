"""A host's nodes in its schedulers, which are taken out of service and returned together."""

import shlex
from collections.abc import Callable
from typing import Any

from ..module_utils.problems import Problem, RefusalError
from .host import Host
from .kubernetes import Kubernetes
from .settings import Settings


class Drain:
    def __init__(self, settings: Settings, call: Callable[[str, Any], Any], nodes: dict[str, str]) -> None:
        self.settings, self.call, self.nodes = settings, call, nodes

    def _slurm(self, question: str, *arguments: str | None) -> Any:
        return self.call("node_state", {"slurm": question, "arguments": list(arguments)})["answer"]

    @property
    def _kubernetes(self) -> Kubernetes:
        try:
            return Kubernetes(shlex.split(self.settings["gpu_kubectl"]))
        except ValueError as error:
            raise RefusalError(
                Problem("variable_invalid", f"gpu_kubectl: {error}.", "Write a command line.")
            ) from error

    def find(self, scheduler: str, host: Host, inventory_name: str, reboots: bool) -> str:
        given = self.settings["gpu_node_name"]
        if scheduler == "Slurm":
            return str(self._slurm("find_node", given))
        known = [host.probe["hostname"].lower(), inventory_name.lower()]
        names = [given] if given else list(dict.fromkeys([*known, *(name.partition(".")[0] for name in known)]))
        return self._kubernetes.find_node(names, host.probe["boot"][0], reboots or self.settings["gpu_evict_jobs"])

    def poll(self, reason: str, reboots: bool) -> list[str]:
        """Keep new work away, and return what is still there."""
        work: list[str] = self._slurm("drain", self.nodes["Slurm"], reason) if "Slurm" in self.nodes else []
        if "Kubernetes" in self.nodes:
            work += self._kubernetes.drain(self.nodes["Kubernetes"], reason, self.settings["gpu_evict_jobs"], reboots)
        return work

    def explain(self, reason: str) -> None:
        if "Slurm" in self.nodes:
            self._slurm("explain", self.nodes["Slurm"], reason)
        if "Kubernetes" in self.nodes:
            self._kubernetes.explain(self.nodes["Kubernetes"], reason)

    def resume(self) -> list[str]:
        """Return the schedulers in which somebody else keeps the node out of service."""
        return [
            scheduler
            for scheduler, node in self.nodes.items()
            if not (self._slurm("resume", node) if scheduler == "Slurm" else self._kubernetes.resume(node))
        ]

from __future__ import annotations

import hashlib
import os
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils import layout
from ..module_utils.cudnn_files import check_hash
from ..module_utils.problems import Problem, RefusalError
from ..plugin_utils import verdict
from ..plugin_utils.host import Host
from ..plugin_utils.planner import Plan, make_plan
from ..plugin_utils.probing import ProbingAction
from ..plugin_utils.report import host_entry, report_folder
from ..plugin_utils.settings import NAMES, ROLES, read_settings
from ..plugin_utils.verdict import Verdict

ARGUMENTS = {
    "roles": {"type": "list", "elements": "str", "choices": list(ROLES), "default": list(ROLES)},
    "stage": {"type": "str", "choices": ["plan", "idle", "confirm", "conclude"], "default": "plan"},
    "packages_of": {"type": "str", "choices": list(ROLES)},
    "reverify": {"type": "bool", "default": False},
}


class ActionModule(ProbingAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments, task_vars = self.validate_argument_spec(ARGUMENTS)[1], task_vars or {}
        stage, roles = arguments["stage"], arguments["roles"]
        result: dict[str, Any] = {"changed": False, "roles": roles}
        probe, plan = None, None
        try:
            settings = read_settings(
                {name: self._templar.template(task_vars[name]) for name in NAMES if name in task_vars}
            )
            in_our_playbook = bool(task_vars.get("gpufleet_reported"))
            if in_our_playbook:
                _require_whole_inventory(task_vars)
                _require_writable(settings["gpu_report_dir"])
            probe, result["ansible_facts"] = self.probe(task_vars)
            plan = make_plan(Host(probe, settings, whole_stack=in_our_playbook or len(roles) > 1), roles)
            outcome = verdict.judge(plan, stage, roles, arguments["reverify"], arguments["packages_of"])
            result.update(_for_roles(plan, roles, outcome))
            if stage == "plan" and not outcome.status:
                self._rehearse(plan, result, task_vars)
                if self._task.check_mode:
                    outcome = _stop_at_plan(plan, result)
        except RefusalError as refusal:
            outcome = Verdict("refused" if stage == "plan" else "failed", refusal.problems)
        result["gpufleet_report"] = host_entry(
            probe, plan, outcome, result.get("changes", []) if stage == "plan" else None
        )
        if outcome.problems:
            # --check fails only for a host that is refused.
            failed = not self._task.check_mode or outcome.status == "refused"
            return {
                "failed": failed,
                "pending": [],
                "gpufleet_report": result["gpufleet_report"],
                **RefusalError(*outcome.problems).result(),
            }
        return result

    def _rehearse(self, plan: Plan, result: dict[str, Any], task_vars: dict[str, Any]) -> None:
        """Try everything that can be tried without changing the host."""
        fetch = result["cudnn"].get("fetch") if "cudnn" in result["pending"] else None
        if fetch and "file" in fetch:
            fetch.update(self._checked_tarball(fetch["file"], fetch["sha256"]))
        requests = [
            steps.packages for role, steps in plan.steps.items() if steps.packages and role in result["pending"]
        ]
        if not requests:
            return
        sources = plan.host.apt_sources({request.source for request in requests if request.source})
        arguments = {**sources, "requests": [asdict(request) for request in requests]}
        transactions = self.call("apt_rehearsal", arguments, task_vars)["transactions"]
        for request in requests:
            transaction = transactions[request.role]
            result[request.role]["apt"] = {
                **transaction,
                "sources": sources if request is requests[0] else None,
                "needs_idle_gpus": plan.steps[request.role].disruptive and bool(plan.host.loaded_driver),
            }
            result["changes"] += [f"remove {name}" for name in transaction["removes"]]

    def _checked_tarball(self, name: str, sha256: str) -> dict[str, Any]:
        try:
            path = self._find_needle("files", name if not os.path.exists(name) else os.path.abspath(name))
            with open(path, "rb") as tarball:
                check_hash(hashlib.file_digest(tarball, "sha256").hexdigest(), sha256)
        except (AnsibleError, OSError) as error:
            message = f"cudnn_tarball: the controller has no readable file {name}."
            raise RefusalError(
                Problem("cudnn_tarball_missing", message, "Give its absolute path, or a URL.")
            ) from error
        return {"file": path, "bytes": os.path.getsize(path)}


def _require_whole_inventory(task_vars: dict[str, Any]) -> None:
    """Ansible only warns about a source that it cannot read. Without that source's pins, hosts would get defaults."""
    parsed = task_vars["hostvars"]._inventory._inventory.processed_sources
    unread = [name for name in task_vars["ansible_inventory_sources"] if name not in parsed and not os.path.isdir(name)]
    if unread:
        message = f"Part of the inventory is missing or unreadable: {', '.join(unread)}."
        raise RefusalError(
            Problem("inventory_unread", message, "Check the names after -i, and Ansible's warnings above.")
        )


def _require_writable(setting: str) -> None:
    folder = report_folder(setting)
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        message = f"The report cannot be written to {folder}."
        raise RefusalError(
            Problem("report_dir_unwritable", message, "Set gpu_report_dir to a folder that you may write to.")
        )


def _for_roles(plan: Plan, roles: list[str], outcome: Verdict) -> dict[str, Any]:
    working = [] if outcome.status else [role for role in roles if role == "verify" or plan.steps[role].todo]
    return {
        **{
            role: {**steps.details, "files": steps.files, "todo": steps.todo, "apt": None}
            for role, steps in plan.steps.items()
        },
        "verify": {"job": plan.job, "sources": layout.VERIFY_SOURCES, "allowed": verdict.may_verify(plan)},
        "pending": working,
        "changes": [line for role in working if role in plan.steps for line in plan.steps[role].todo],
    }


def _stop_at_plan(plan: Plan, result: dict[str, Any]) -> Verdict:
    lines = list(result["changes"])
    for role in result["pending"]:
        transaction = result[role].get("apt") or {}
        lines += [f"  apt: {name} {version}" for name, version in transaction.get("installs", {}).items()]
    result.update(pending=[], changed=bool(lines), diff={"before": "", "after": "".join(f"{line}\n" for line in lines)})
    return Verdict("drifted") if lines else verdict.without_checking(plan)

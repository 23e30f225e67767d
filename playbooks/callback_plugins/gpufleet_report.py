"""Collects each host's outcome, prints the table and writes the report's files.

It lies beside the playbooks so that it loads with no configuration, and being a callback it runs when every host fails.
"""

from pathlib import Path
from typing import Any

from ansible import context
from ansible.plugins.callback import CallbackBase
from ansible.template import Templar
from ansible_collections.gpufleet.stack.plugins.plugin_utils import report, report_files
from ansible_collections.gpufleet.stack.plugins.plugin_utils.failures import entry_in, outcome_of, task_problem
from ansible_collections.gpufleet.stack.plugins.plugin_utils.report_html import page
from ansible_collections.gpufleet.stack.plugins.plugin_utils.report_junit import junit
from ansible_collections.gpufleet.stack.plugins.plugin_utils.report_metrics import metrics
from ansible_collections.gpufleet.stack.plugins.plugin_utils.review import review
from ansible_collections.gpufleet.stack.plugins.plugin_utils.variables import OPTIONS

UNFINISHED = {"code": "unfinished", "message": "The run ended before this host was done.", "fix": "Run again."}


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "gpufleet_report"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self) -> None:
        super().__init__()
        self.hosts: dict[str, report.Entry] = {}
        self.folder: Path | None = None
        self.metrics_file: Path | None = None
        self.playbook: str | None = None
        self.inventory_hosts = 0
        self.in_our_play = False
        self.only_plans = False

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.in_our_play = bool(play.vars.get("gpufleet_reported"))
        if not self.in_our_play:
            return
        self.only_plans = bool(play.vars.get("gpufleet_only_plans"))
        self.playbook = play.vars.get("gpufleet_playbook")
        manager = play.get_variable_manager()
        inventory = manager._inventory
        self.inventory_hosts = len(inventory.hosts)
        names = manager.get_vars(play=play)["ansible_play_hosts_all"]
        # A play starts anew for each of its batches.
        self.hosts.update({name: _first_entry(inventory.get_host(name)) for name in names if name not in self.hosts})
        if names and not self.folder:
            variables = manager.get_vars(play=play, host=inventory.get_host(names[0]))
            template = Templar(play.get_loader(), variables).template
            folder = template(variables.get("gpu_report_dir")) or OPTIONS["gpu_report_dir"]["default"]
            self.folder = report_files.report_folder(str(folder))
            if metrics_file := template(variables.get("gpu_metrics_file")):
                self.metrics_file = report_files.report_folder(str(metrics_file))

    def _update(self, result: Any, **fields: Any) -> None:
        if self.in_our_play:
            self.hosts[result.host.name].update(fields)

    def _take_findings(self, result: Any) -> None:
        self._update(result, **entry_in(result.result))
        if self.in_our_play and (more := result.result.get("gpufleet_more")):
            entry = self.hosts[result.host.name]
            entry.update({key: [*entry[key], *more.get(key, [])] for key in ("problems", "checks", "notices")})
            if more.get("problems"):
                entry["status"] = "failed"

    def v2_runner_on_ok(self, result: Any) -> None:
        self._take_findings(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if entry_in(result.result) or "gpufleet_more" in result.result:
            self._take_findings(result)
        elif not ignore_errors:
            # Such a task runs before any other has changed what is live on the host.
            before_changes = bool(result.task.get_vars().get("gpufleet_before_changes"))
            self._update(result, **outcome_of(result.task.name, result.result, before_changes))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        problem = task_problem(
            "unreachable", result.task.name, result.result, "Check the host and its SSH settings, and run again."
        )
        self._update(result, status="unreachable", problems=[problem])

    def v2_playbook_on_stats(self, stats: Any) -> None:
        if not self.folder:
            return
        for entry in self.hosts.values():
            if not entry["status"]:
                entry.update(status="failed", problems=[UNFINISHED])
        self._display.banner("GPU FLEET")
        if self.only_plans:
            text = review(self.hosts)
            self._display.display(f"{text}\nPlan: {report_files.write_file(self.folder / 'plan.md', text)}")
        else:
            self._display.display(report.table(self.hosts))
        whole = report_files.new_report(
            self.hosts,
            check_mode=self.only_plans or bool(context.CLIARGS.get("check")),
            playbook=self.playbook,
            inventory_hosts=self.inventory_hosts,
            limit=context.CLIARGS.get("subset") or None,
        )
        if coverage := report_files.partial_coverage(whole):
            self._display.display(coverage)
        self._write(self.folder, whole)

    def _write(self, folder: Path, whole: report_files.Report) -> None:
        report_files.write_report(folder, whole)
        report_files.write_file(folder / "report.xml", junit(whole))
        path = report_files.write_file(folder / "report.html", page(whole))
        self._display.display(f"Report: {path}, with report.json and report.xml beside it")
        if self.metrics_file:
            self._display.display(f"Metrics: {report_files.write_file(self.metrics_file, metrics(whole))}")


def _first_entry(host: Any) -> report.Entry:
    groups = sorted(group.name for group in host.get_groups() if group.name not in ("all", "ungrouped"))
    return {**report.blank_entry(), "groups": groups}

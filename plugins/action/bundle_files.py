from typing import Any

from ..module_utils.problems import RefusalError
from ..plugin_utils.probing import InventoryAction

# They pass through the login user's home, which may be small.
BYTES_AT_ONCE = 500 * 10**6


class ActionModule(InventoryAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        files = {file["dest"]: file for file in self._task.args["files"]}
        try:
            lacking = self.call_in_run("bundle_files", {"files": list(files.values())})["lacking"]
            self._send([files[dest] for dest in lacking])
        except RefusalError as refusal:
            return {"failed": True, **refusal.result()}
        return {"changed": False}

    def _send(self, files: list[dict[str, Any]]) -> None:
        folder, sent = self._make_tmp_path() if files else "", []
        for number, file in enumerate(files, 1):
            sent.append({**file, "arrived": self._transfer_file(file["source"], f"{folder}/{number}")})
            if number == len(files) or sum(file["bytes"] for file in sent) > BYTES_AT_ONCE:
                self.call_in_run("bundle_files", {"files": sent})
                sent = []

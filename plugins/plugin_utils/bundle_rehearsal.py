"""The rehearsal of a host that has a bundle in place of its sources."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..module_utils import layout
from ..module_utils.apt_isolation import DISTRO_LABEL
from ..module_utils.apt_sources import NVIDIA_LABEL
from ..module_utils.bundle_files import damaged
from ..module_utils.problems import RefusalError
from .bundle import REFRESH, Bundle, incomplete, job_key, platform_of
from .env_packages import PackageJob, Packages
from .host import Host
from .rehearsal import Rehearsal
from .steps import PackageRequest, Solve, Steps

LABELS = {"nvidia": NVIDIA_LABEL, "distro": DISTRO_LABEL}
LACKS = ("version_not_offered", "package_not_offered", "apt_unsolvable", "lock_gone")


class BundleRehearsal(Rehearsal):
    def __init__(self, host: Host, call: Callable[[str, Any], Any], bundle: Bundle) -> None:
        super().__init__(host, call, str)
        self.bundle = bundle

    def of(self, steps: dict[str, Steps], may_repair: bool) -> dict[str, Any]:
        found = super().of(steps, may_repair)
        if absent := self.bundle.absent(self.to_stage):
            raise RefusalError(damaged(absent))
        return found

    def needs_certificates(self, requests: list[PackageRequest], downloads: list[Any], solves: list[Solve]) -> bool:
        return False

    def _debs(self) -> dict[str, dict[str, dict[str, str]]]:
        """Return the fields of each package, by source and path."""
        debs = self.bundle.manifest["apt"].get(platform_of(self.host))
        if not debs:
            raise incomplete(f"packages for {platform_of(self.host)}")
        return dict(debs)

    def _indexes(self, is_wanted: Callable[[dict[str, str]], bool]) -> dict[str, str]:
        def entry(path: str, fields: dict[str, str]) -> str:
            placed = {**fields, "Filename": f"{layout.DOWNLOADS.lstrip('/')}/{path}"}
            return "".join(f"{name}: {value}\n" for name, value in placed.items()) + "\n"

        return {
            LABELS[source]: "".join(entry(path, fields) for path, fields in debs.items() if is_wanted(fields))
            for source, debs in self._debs().items()
        }

    def sources(self, requests: list[PackageRequest]) -> dict[str, Any]:
        return {**super().sources(requests), "only": self._indexes(bool)}

    def apt(self, requests: list[PackageRequest], bare: bool = False) -> dict[str, dict[str, Any]]:
        try:
            transactions = super().apt(requests, bare)
        except RefusalError as refusal:
            as_lack = {"code": "bundle_incomplete", "fix": REFRESH}
            raise RefusalError(
                *(replace(p, **as_lack) if p.code in LACKS else p for p in refusal.problems)
            ) from refusal
        if not transactions:
            return {}
        installs = {
            (re.sub(r":.*", "", name), version)
            for own in transactions.values()
            for name, version in own["installs"].items()
        }

        def is_due(fields: dict[str, str]) -> bool:
            return (fields["Package"], fields["Version"]) in installs

        paths = [path for debs in self._debs().values() for path, fields in debs.items() if is_due(fields)]
        self.to_stage += map(self.bundle.file, paths)
        # apt can then choose only what will be on the host.
        transactions[requests[0].role]["sources"]["only"] = self._indexes(is_due)
        return transactions

    def solve(self, jobs: list[PackageJob]) -> list[tuple[Packages, int]]:
        solutions = []
        for job in jobs:
            solved = self.bundle.manifest["environments"].get(job_key(self.host, job))
            if not solved:
                raise incomplete(f"the packages of {job.what}, with these pins")
            files = list(map(self.bundle.file, solved["files"]))
            self.to_stage += [*files, *(self.bundle.file(path, f"{layout.CACHE}/{path}") for path in solved["tools"])]
            local = {file["path"]: {"url": f"file://{file['dest']}"} for file in files}
            wheels = {
                name: {**entry, **(local[entry["url"]] if "url" in entry else {})}
                for name, entry in solved["wheels"].items()
            }
            conda_files = {path: place for path, place in local.items() if path.startswith("conda/")}
            packages = {"conda": solved["conda"], "wheels": wheels, "conda_files": conda_files}
            solutions.append((packages, sum(file["bytes"] for file in files)))
        return solutions

    def downloads(self, downloads: list[dict[str, Any]]) -> None:
        for download in downloads:
            path = self.bundle.manifest["downloads"].get(download["sha256"] or download["name"])
            if not path:
                raise incomplete(download["what"])
            self.to_stage.append(file := self.bundle.file(path, download["dest"]))
            for origin in ("url", "file", "hash_url"):
                download.pop(origin, None)
            download.update(sha256=file["sha256"], bytes=file["bytes"])

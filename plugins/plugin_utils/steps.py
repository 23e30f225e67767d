"""What every role's part of a plan is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..module_utils import layout
from ..module_utils.problems import Problem
from .env_packages import PackageJob, Packages
from .host import Host


@dataclass
class PackageRequest:
    """What a role wants from apt. The rehearsal on the host turns it into exact versions."""

    role: str
    source: str | None = None
    variable: str = ""
    version: str = ""
    # These come at the version of the driver or toolkit.
    packages: list[str] = field(default_factory=list)
    if_offered: list[str] = field(default_factory=list)
    # These come at whichever version apt prefers.
    support: list[str] = field(default_factory=list)
    support_if_offered: list[str] = field(default_factory=list)
    # For a driver: whether the installed one makes way, and the ending of the new one's package names.
    replaces: bool = False
    # Whether the host's driver comes from several sources, or from another kind of installer.
    migrates: bool = False
    suffix: str = ""
    mends_sources: bool = False
    protect_driver: bool = True
    # Installed packages whose files must come back.
    reinstall: list[str] = field(default_factory=list)
    # By package, the version and hash that a lock demands, or else a version to keep if it is still offered.
    locked: dict[str, dict[str, str]] = field(default_factory=dict)
    keep: dict[str, str] = field(default_factory=dict)
    # On the way back, every package with its version.
    exact: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.packages or self.support or self.migrates or self.mends_sources)


@dataclass
class Solve:
    """A question for conda and uv, and what completes the steps from their packages and the bytes to download."""

    job: PackageJob
    complete: Callable[[Packages, int], None]


@dataclass
class Steps:
    """A role has work exactly if todo says so. Details holds what its tasks read."""

    todo: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    packages: PackageRequest | None = None
    files: list[dict[str, Any]] = field(default_factory=list)
    downloads: list[dict[str, Any]] = field(default_factory=list)
    solves: list[Solve] = field(default_factory=list)
    # Whether the work could break a job that runs on a GPU.
    disruptive: bool = False
    # Whether the host lacks the planned version, as opposed to a file or a service around it.
    lacks_version: bool = False
    # What the role leaves undone to protect running work. The rest goes ahead, and the host ends busy.
    put_off: list[Problem] = field(default_factory=list)
    # What an audit says of the host, by the line of todo that mends it.
    causes: dict[str, Problem] = field(default_factory=dict)

    def mend(self, work: str, code: str, finding: str, fix: str = "Run site.yml.") -> None:
        self.todo.append(work)
        self.causes[work] = Problem(code, finding, fix)

    def install(self, work: str, moved: str) -> None:
        self.todo.append(work)
        self.causes.update({work: Problem("package_moved", moved, "Run site.yml.")} if moved else {})

    def want_file(self, host: Host, path: str, content: str | None, mode: str = "0644") -> None:
        """Plan to write a file, or with no content to remove it if it is ours."""
        present = host.probe["files"].get(path)
        if present != content and (content or layout.MARK in (present or "")):
            self.files.append({"path": path, "content": content, "mode": mode})
            state = "is missing" if present is None else "is not as it should be" if content else "is left over"
            self.mend(f"{'write' if content else 'remove'} {path}", "file_changed", f"{path} {state}.")


def hold(packages: Iterable[str]) -> str | None:
    """Return the apt preferences that keep the installed version of each package, whichever that is."""
    names = " ".join(f"{name}:any" for name in sorted(packages))
    return f"{layout.BANNER}Package: {names}\nPin: release a=now\nPin-Priority: 1001\n" if names else None

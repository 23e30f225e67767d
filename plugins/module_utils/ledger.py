"""What the collection has added to a host. No other package is ever removed, or counts as its own."""

from __future__ import annotations

import json
import os
import re
from typing import Any, Iterable

from . import layout
from .packages import all_packages, is_driver_package
from .system import link_target, read_json, run, write


def read_ledger() -> dict[str, Any]:
    """By role, the packages that the host lacked. The other keys tell what it had before the first change."""
    return {"format": layout.FORMAT, "packages": {}, **read_json(layout.LEDGER)}


def record(
    role: str, packages: Iterable[str] = (), by_runfile: bool = False, driver_sources: dict[str, str] | None = None
) -> None:
    ledger = read_ledger()
    if driver_sources:
        # apt's lists tell this only while a source of the host has the package.
        ledger["driver_sources"] = {**ledger.get("driver_sources", {}), **driver_sources}
    if role == "nvidia_driver":
        packaged = any(is_driver_package(package.name, package.version) for package in all_packages())
        ledger.setdefault("had_driver", packaged or os.path.exists(layout.RUNFILE_UNINSTALLER))
        ledger["driver_runfile"] = by_runfile or ledger.get("driver_runfile", False)
    if role == "cuda":
        ledger.setdefault("cuda_link", [link_target("/usr/local/cuda"), os.path.realpath("/usr/local/cuda")])
    ledger["packages"][role] = sorted({*ledger["packages"].get(role, []), *packages})
    _save(ledger)


def record_components(components: dict[str, str]) -> None:
    """Note the versions that make up a toolkit's release. Its metapackage would accept any later ones."""
    ledger = read_ledger()
    for lead in (name for name in components if re.fullmatch(r"cuda-toolkit-\d+-\d+", name)):
        _save({**ledger, "toolkits": {**ledger.get("toolkits", {}), lead: components}})


def forget_absent() -> None:
    """A package that did not come, or has gone again, is not ours if somebody installs it later."""
    listing = run(["dpkg-query", "--show", "--showformat", "${Package} ${Package}:${Architecture}\n"], 60)
    known, ledger = set(listing.stdout.split()), read_ledger()
    if known and ledger["packages"]:
        _save({**ledger, "packages": {role: sorted(known & set(names)) for role, names in ledger["packages"].items()}})


def _save(ledger: dict[str, Any]) -> None:
    write(layout.LEDGER, json.dumps(ledger, indent=1, sort_keys=True) + "\n")

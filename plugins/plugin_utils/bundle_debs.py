"""Collects a host's packages on another machine, whose apt is made to see that host."""

import getpass
import hashlib
import json
import re
import shutil
from base64 import b64decode
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..module_utils.apt_rehearsal import lifted_holds, rehearse
from ..module_utils.apt_scratch import FOREIGN_SETTINGS, ScratchApt
from ..module_utils.apt_transaction import TIME_LIMIT
from ..module_utils.packages import all_packages
from ..module_utils.problems import Problem, RefusalError
from ..module_utils.system import run, write
from .bundle import platform_of
from .bundle_folder import BundleFolder
from .host import Host
from .steps import PackageRequest

UNNEEDED_FIELDS = re.compile(r"Description.*|Filename|MD5sum|SHA1|SHA512|Tag|Homepage|Task")
OWN_SOURCES = "The sources are the host's. Where this machine cannot reach them, set gpu_bundle_sources."


def _write_root(root: Path, state: dict[str, Any], own_sources: str | None) -> None:
    def put(path: str, content: str | bytes) -> None:
        # The facts come from a host, which must not choose where this machine writes.
        if (place := (root / path.lstrip("/")).resolve()).is_relative_to(root):
            write(place, content)

    for path, content in state["files"].items():
        put(path, b64decode(content))
    for name, text in ({"sources.list": own_sources} if own_sources else state["sources"]).items():
        put(f"etc/apt/{name}", re.sub(r"(?i)(signed-by(?:=|:[ \t]*))/", rf"\1{root}/", text))
    # An entry that names no key may use the distribution's.
    for key in root.glob("usr/share/keyrings/[du]*-archive-keyring.*"):
        put(f"etc/apt/trusted.gpg.d/{key.name}", key.read_bytes())
    put("var/lib/dpkg/status", state["status"])
    architectures = [word for word in state["architectures"] if word.isalnum()]
    put(
        FOREIGN_SETTINGS,
        f'Dir::State::status "{root}/var/lib/dpkg/status"; Dir::State::extended_states "{root}/none";\n'
        f'Dir::Etc::trusted "{root}/etc/apt/trusted.gpg"; Dir::Etc::TrustedParts "{root}/etc/apt/trusted.gpg.d";\n'
        f'APT::Architecture "{architectures[0]}"; APT::Sandbox::User "{getpass.getuser()}";\n'
        'Acquire::Languages "none";\n'
        "#clear APT::Architectures;\n#clear APT::Default-Release;\n"
        + "".join(f'APT::Architectures:: "{name}";\n' for name in architectures),
    )


def _scratch_apt(host: Host, state: dict[str, Any], sources: Any, holds: list[str], folder: Path, cache: Path) -> Any:
    """Hosts with the same sources share their lists."""
    root, own_sources = folder.resolve() / "root", host.settings["gpu_bundle_sources"]
    _write_root(root, state, own_sources)
    lists = cache / hashlib.sha256(json.dumps([state["sources"], own_sources, platform_of(host)]).encode()).hexdigest()
    lists.mkdir(exist_ok=True)
    (root / "var/lib/apt").mkdir()
    (root / "var/lib/apt/lists").symlink_to(lists)
    (folder / "apt").mkdir()
    try:
        apt = ScratchApt(folder / "apt", sources, holds, root=root)
    except RefusalError as refusal:
        problems = (replace(p, fix=OWN_SOURCES) if p.code == "apt_update_failed" else p for p in refusal.problems)
        raise RefusalError(*problems) from refusal
    shutil.copytree(folder / "apt/lists", lists, ignore=shutil.ignore_patterns("lock", "partial"), dirs_exist_ok=True)
    return apt


def collect_debs(
    host: Host,
    state: dict[str, Any],
    requests: list[PackageRequest],
    local: str | None,
    bundle: BundleFolder,
    folder: Path,
    cache: Path,
) -> None:
    asked = [asdict(request) for request in requests]
    sources = {**host.apt_sources({request.source for request in requests if request.source}), "local": local}
    apt = _scratch_apt(host, state, sources, lifted_holds(asked), folder, cache)
    transactions = rehearse(apt, all_packages(f"{folder}/root/var/lib/dpkg"), asked)["transactions"]
    wanted: set[tuple[str, str]] = set()
    # The host's own rehearsal wants to see all that it asks for, also what it has already.
    for request in requests:
        own, support = transactions[request.role], apt.offers(request.support + request.support_if_offered)
        versions = {name: offers[0].version for name, offers in support.items()}
        versions |= {name: entry["version"] for name, entry in request.locked.items()}
        wanted |= set((versions | own["requested"] | own["installs"]).items())
    offers = apt.offers([name.partition(":")[0] for name, _version in wanted])
    due = {}
    for record in apt.records([f"{name}={version}" for name, version in sorted(wanted)]):
        found = {offer.source for offer in offers.get(record["Package"], []) if offer.version == record["Version"]}
        if "SHA256" not in record or found == {"local_repo"}:
            continue
        path = f"debs/{record['Package']}_{record['SHA256'][:16]}.deb"
        due[path] = record, "nvidia" if "nvidia" in found else "distro"
    _download(apt, {path: record for path, (record, _source) in due.items()}, bundle, folder)
    for path, (record, source) in due.items():
        fields = {name: value for name, value in record.items() if not UNNEEDED_FIELDS.fullmatch(name)}
        bundle.manifest["apt"].setdefault(platform_of(host), {}).setdefault(source, {})[path] = fields


def _download(apt: ScratchApt, records: dict[str, dict[str, str]], bundle: BundleFolder, folder: Path) -> None:
    new = {path: record for path, record in records.items() if not bundle.has(path, record["SHA256"])}
    selectors = [f"{r['Package']}:{r['Architecture']}={r['Version']}" for r in new.values()]
    argv = ["env", "-C", str(folder), "apt-get", *apt.options, "-qq", "-oAcquire::Retries=3", "download", *selectors]
    if selectors and (outcome := run(argv, TIME_LIMIT)).code:
        raise RefusalError(Problem("download_failed", f"apt cannot fetch:\n{outcome.tail()}", "Run again."))
    for path, record in new.items():
        name = f"{record['Package']}_{record['Version'].replace(':', '%3a')}_{record['Architecture']}.deb"
        bundle.add(path, record["SHA256"], (folder / name).replace, "gpu_bundle_sources")

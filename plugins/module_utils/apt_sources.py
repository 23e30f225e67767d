"""The apt sources that a host lacks: NVIDIA's repository, and the distribution's non-free components."""

from __future__ import annotations

import re
import stat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import layout
from .apt_entries import BACKUP, Entry, blamed, entries_of, parse_deb822, source_files, without
from .apt_mirror import moved_to_mirror
from .downloads import PassingError, retried
from .problems import PASSWORD_IN_URL, Problem
from .system import read, run, write

NVIDIA_LABEL = "NVIDIA CUDA"
NVIDIA_SOURCE = "sources.list.d/gpufleet-nvidia.sources"
NVIDIA_PRIORITY = "preferences.d/gpufleet-nvidia.pref"
NVIDIA_KEY = "keyrings/gpufleet-nvidia.asc"
COMPONENTS_SOURCE = "sources.list.d/gpufleet-components.sources"
LOCAL_LABEL = "gpufleet local"
LOCAL_SOURCE = "sources.list.d/gpufleet-local.sources"
LOCAL_PRIORITY = "preferences.d/gpufleet-local.pref"
LOGINS = "auth.conf.d/gpufleet.conf"
AUTHORITY, AUTHORITY_SETTINGS = "gpufleet-ca.pem", "apt.conf.d/90gpufleet-ca"
OUR_SOURCES = (NVIDIA_SOURCE, COMPONENTS_SOURCE, LOCAL_SOURCE)


class UpdateError(PassingError):
    def __init__(self, complaints: str, problem: Problem) -> None:
        super().__init__(problem)
        self.complaints = complaints


def _stanza(entry: Entry) -> str:
    return "".join(f"{'URIs' if name == 'uris' else name.title()}: {value}\n" for name, value in entry.items())


def priority(label: str, value: int) -> str:
    return f"Package: *\nPin: release l={label}\nPin-Priority: {value}\n"


def wanted_files(etc: Path, sources: dict[str, Any]) -> dict[str, str | None]:
    """Return the files for an apt configuration folder, by relative path. None marks one of ours that must go."""
    originals = {name: text for name, text in source_files(etc).items() if name not in OUR_SOURCES}
    texts = {name: without(name, text, sources["disable"]) for name, text in originals.items()}
    if sources["mirror"]:
        texts.update(moved_to_mirror(etc, texts, sources["mirror"]))
    files: dict[str, str | None] = {}
    for name, text in texts.items():
        if name in originals and text != originals[name]:
            files[name + BACKUP] = read(etc / (name + BACKUP)) or originals[name]
        if text != originals.get(name):
            files[name] = text
    entries = [entry for name in originals for entry in entries_of(name, texts[name])]
    # An entry of ours takes the place of one that was disabled.
    repository, distro = sources["repository"], sources["distro"]
    is_replaced = any(address.endswith(repository["recognised_by"]) for address in sources["disable"])
    nvidia = repository if sources["nvidia"] or is_replaced else None
    if sources["local"]:
        # The hash of the package that held it vouches for it. Today's apt rejects the old repositories' own keys.
        entry = {"types": "deb", "uris": f"file:{sources['local']}", "suites": "./", "trusted": "yes"}
        files[LOCAL_SOURCE] = layout.BANNER + _stanza(entry)
        files[LOCAL_PRIORITY] = layout.BANNER + priority(LOCAL_LABEL, 100)
    if distro:
        added = " ".join(entry["components"] for entry in parse_deb822(read(etc / COMPONENTS_SOURCE))).split()
        files[COMPONENTS_SOURCE] = _components(entries, distro["codename"], sorted({*added, *distro["components"]}))
    if nvidia and any(entry["uris"].rstrip("/").endswith(nvidia["recognised_by"]) for entry in entries):
        # apt refuses a second entry for one repository if the keys differ.
        files.update(dict.fromkeys((NVIDIA_SOURCE, NVIDIA_PRIORITY, NVIDIA_KEY)))
    elif nvidia:
        # apt trusts only the key with this fingerprint, whatever else the downloaded file holds.
        signed_by = f"{etc / NVIDIA_KEY} {nvidia['fingerprint']}"
        entry = {"types": "deb", "uris": f"{nvidia['url']}/", "suites": "/", "signed-by": signed_by}
        files[NVIDIA_KEY] = retried(lambda: _download_key(nvidia["key_url"]))
        # Below the distribution's 500, so that NVIDIA's builds of dkms and the like replace nothing unasked.
        files[NVIDIA_PRIORITY] = layout.BANNER + priority(NVIDIA_LABEL, 100)
        files[NVIDIA_SOURCE] = layout.BANNER + _stanza(entry)
    return files


def _components(entries: list[Entry], codename: str, wanted: list[str]) -> str | None:
    """Repeat the host's own entries for the distribution, so that its mirror and keys stay in use."""
    suites = [f"{name}{pocket}" for name in (codename, "stable") for pocket in ("", "-updates", "-security")]
    grouped: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        signer = entry.get("signed-by")
        if entry["suites"] in suites and (not signer or re.search(r"(debian|ubuntu)-archive", signer)):
            grouped.setdefault((entry["uris"].rstrip("/"), entry["suites"]), []).append(entry)
    stanzas = []
    for group in grouped.values():
        present = " ".join(entry["components"] for entry in group).split()
        missing = [component for component in wanted if component not in present]
        if "main" in present and missing:
            stanzas.append(_stanza({**group[0], "components": " ".join(missing)}))
    return layout.BANNER + "\n".join(stanzas) if stanzas else None


def _download_key(url: str) -> str:
    # apt's own downloader knows the host's proxies, certificates and passwords.
    with TemporaryDirectory() as scratch:
        outcome = run(["/usr/lib/apt/apt-helper", "download-file", url, f"{scratch}/key"], 300)
        key = read(f"{scratch}/key")
    if "BEGIN PGP PUBLIC KEY BLOCK" not in key:
        reason = outcome.tail(3) if outcome.code else "the answer is no OpenPGP key"
        fix = "Let the host reach it, set gpu_nvidia_repo_url to a mirror, or set the sources to distro."
        raise PassingError(Problem("repository_unreachable", f"Cannot fetch NVIDIA's key {url}: {reason}", fix))
    return key


def write_files(etc: Path, files: dict[str, str | None]) -> bool:
    due = {name: content for name, content in files.items() if read(etc / name) != (content or "")}
    for name, content in due.items():
        if not content:
            (etc / name).unlink()
            continue
        original = etc / name.replace(BACKUP, "")
        # An entry that is copied from the host's own may hold a password.
        is_secret = name == LOGINS or PASSWORD_IN_URL.search(content)
        usual = stat.S_IMODE(original.stat().st_mode) if original.exists() else 0o644
        write(etc / name, content, 0o600 if is_secret else usual)
    return bool(due)


def update_lists(etc: Path, options: list[str]) -> None:
    outcome = run(["apt-get", *options, "--quiet=2", "--error-on=any", "-oAcquire::http::Timeout=30", "update"], 900)
    if not outcome.code:
        return
    complaints = "\n".join(line for line in outcome.tail(200).splitlines() if not line.startswith("N: "))
    files = sorted({name for names in blamed(etc, complaints).values() for name in names})
    where = f" on {', '.join(f'/etc/apt/{name}' for name in files)}" if files else ""
    fix = (
        "Let the host reach it. For a mirror with a key of its own, set gpu_nvidia_repo_fingerprint."
        if files == [NVIDIA_SOURCE]
        else "Repair or remove that source."
    )
    shown = "\n".join(complaints.replace(str(etc), "/etc/apt").splitlines()[-12:])
    raise UpdateError(complaints, Problem("apt_update_failed", f"apt-get update fails{where}:\n{shown}", fix))

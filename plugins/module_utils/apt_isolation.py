"""An apt that knows only the packages of a bundle or of the way back, and so needs no network."""

from __future__ import annotations

import hashlib
import os
from email.utils import formatdate
from pathlib import Path

from . import layout
from .system import read, write

WAY_BACK_LABEL = "gpufleet way back"
DISTRO_LABEL = "gpufleet bundle"


def write_repositories(folder: Path, indexes: dict[str, str], local: str | None) -> str:
    """Write a repository for each label, and return their sources. Their indexes name each file from /."""
    indexes = {
        label: read(layout.WAY_BACK_INDEX) if label == WAY_BACK_LABEL else text for label, text in indexes.items()
    }
    # The bundle's manifest, or the host itself, vouches for each file's hash.
    stanzas = [f"Types: deb\nURIs: file:{local}\nSuites: ./\nTrusted: yes\n"] if local else []
    for number, (label, index) in enumerate(indexes.items()):
        content, place = index.encode(), folder / f"repository{number}"
        # This gives NVIDIA's packages the priority 100, as on a connected host.
        rank = "" if label == DISTRO_LABEL else "NotAutomatic: yes\nButAutomaticUpgrades: yes\n"
        listed = f"{hashlib.sha256(content).hexdigest()} {len(content)} Packages"
        write(place / "Packages", content)
        write(place / "Release", f"Label: {label}\nDate: {formatdate(usegmt=True)}\n{rank}SHA256:\n {listed}\n")
        stanzas.append(f"Types: deb\nURIs: file:/\nSuites: {place.relative_to('/')}/\nTrusted: yes\n")
    return "\n".join(stanzas)


def set_up(indexes: dict[str, str], local: str | None) -> None:
    folder = Path(layout.ISOLATED_APT)
    for stale in folder.glob("lists/*_*"):
        stale.unlink()
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    write(folder / "sources/only.sources", write_repositories(folder, indexes, local))
    write(
        folder / "apt.conf",
        f'Dir::Etc::SourceList "/dev/null"; Dir::Etc::SourceParts "{folder}/sources";\n'
        f'Dir::State::Lists "{folder}/lists"; Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache "";\n',
    )


def enter() -> None:
    """Every apt that this process starts is then the isolated one."""
    os.environ["APT_CONFIG"] = f"{layout.ISOLATED_APT}/apt.conf"

"""Makes a package out of its installed files. Its repository may have dropped it, and Debian's always does."""

from __future__ import annotations

import io
import os
import re
import tarfile
from pathlib import Path
from typing import BinaryIO, Callable

from .system import read, run, sha256_of

DPKG = Path("/var/lib/dpkg")
# What dpkg adds to a package's own fields.
STATUS_FIELDS = re.compile(r"(?m)^(?:Status|Conffiles|Config-Version|Triggers-\w+):.*\n(?: .*\n)*")
AR_HEADER_BYTES = 60


def _diverted(package: str) -> dict[str, str]:
    """Return where the files lie that another package has moved aside."""
    lines = read(DPKG / "diversions").splitlines()
    return {path: to for path, to, owner in zip(lines[::3], lines[1::3], lines[2::3]) if owner != package}


def _add_files(archive: tarfile.TarFile, paths: list[str], diverted: dict[str, str]) -> None:
    folders = {os.path.dirname(path) for path in paths}
    links = []
    for path in paths:
        # With a merged /usr, the package's /lib is a link on this host.
        source = os.path.realpath(path) if path in folders else diverted.get(path, path)
        if path == "/." or not os.path.lexists(source):
            continue
        if os.path.islink(source):
            links.append((source, f".{path}"))
        else:
            archive.add(source, f".{path}", recursive=False)
    # As dpkg-deb does, so that no link comes before its target.
    for source, name in links:
        archive.add(source, name)


def _add_control(archive: tarfile.TarFile, control: bytes, info_files: list[Path]) -> None:
    entry = tarfile.TarInfo("./control")
    entry.size = len(control)
    archive.addfile(entry, io.BytesIO(control))
    for file in info_files:
        archive.add(file, f"./{file.suffix[1:]}")


def _member(deb: BinaryIO, name: str, fill: Callable[[tarfile.TarFile], None]) -> None:
    """Its header holds its size, and so is written last."""
    header = deb.tell()
    deb.seek(header + AR_HEADER_BYTES)
    with tarfile.open(fileobj=deb, mode="w|", format=tarfile.GNU_FORMAT, bufsize=1 << 20) as archive:
        fill(archive)
    end = deb.tell()
    deb.seek(header)
    deb.write(_header(name, end - header - AR_HEADER_BYTES))
    deb.seek(end)


def _header(name: str, size: int) -> bytes:
    return f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode()


def repack(name: str, destination: Path) -> str:
    """Return its entry for an index whose root is /. The name may have an architecture."""
    stem = run(["dpkg-query", "--show", "--showformat=${binary:Package}", name], 60).stdout
    control = STATUS_FIELDS.sub("", run(["dpkg-query", "--status", name], 60).stdout.rstrip() + "\n")
    info = [file for file in (DPKG / "info").glob(f"{stem}.*") if file.stem == stem and file.suffix != ".list"]
    paths = read(DPKG / f"info/{stem}.list").splitlines()
    with destination.open("wb") as deb:
        deb.write(b"!<arch>\n" + _header("debian-binary", 4) + b"2.0\n")
        _member(deb, "control.tar", lambda archive: _add_control(archive, control.encode(), info))
        _member(deb, "data.tar", lambda archive: _add_files(archive, paths, _diverted(name.split(":")[0])))
        deb.flush()
        os.fsync(deb.fileno())
    size, sha256 = destination.stat().st_size, sha256_of(destination)
    return f"{control}Filename: {destination.relative_to('/')}\nSize: {size}\nSHA256: {sha256}\n"

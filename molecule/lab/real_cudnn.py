"""The real cuDNN, repacked from NVIDIA's wheel in the tarball's layout, so that no vendor's server is needed."""

import hashlib
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from itertools import pairwise
from pathlib import Path, PurePosixPath

from .podman import STATE

VERSION = "8.6.0.163"
NAME = f"cudnn-linux-x86_64-{VERSION}_cuda11-archive"


def tarball():
    """Return its path and its hash."""
    path = STATE / f"{NAME}.tar"
    if not path.exists():
        print("Downloading cuDNN's wheel (716 MB) and repacking it", flush=True)
        with tempfile.TemporaryDirectory(dir=STATE) as scratch:
            download = ["download", "--quiet", "--no-deps", "--no-cache-dir", "--dest", scratch]
            subprocess.run([sys.executable, "-m", "pip", *download, f"nvidia-cudnn-cu11=={VERSION}"], check=True)
            _repack(next(Path(scratch).glob("*.whl")), Path(scratch, "cudnn.tar"))
            Path(scratch, "cudnn.tar").rename(path)
    with path.open("rb") as file:
        return path, hashlib.file_digest(file, "sha256").hexdigest()


def _repack(wheel_path, destination):
    with zipfile.ZipFile(wheel_path) as wheel, tarfile.open(destination, "w") as archive:
        for member in wheel.infolist():
            source = PurePosixPath(member.filename)
            if "cudnn" not in source.name or source.parent.name not in ("include", "lib"):
                continue
            stem, is_library = source.name.partition(".so")[0], source.parent.name == "lib"
            names = [f"{stem}.so.8.6.0", f"{stem}.so.8", f"{stem}.so"] if is_library else [source.name]
            file = tarfile.TarInfo(f"{NAME}/{source.parent.name}/{names[0]}")
            file.size = member.file_size
            archive.addfile(file, wheel.open(member))
            for target, name in pairwise(names):
                link = tarfile.TarInfo(f"{NAME}/lib/{name}")
                link.type, link.linkname = tarfile.SYMTYPE, target
                archive.addfile(link)

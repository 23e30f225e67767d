"""A bundle's folder, as bundle.yml fills it. Files are only added, and the manifest names them once they are whole."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from ..module_utils import downloads
from ..module_utils.problems import Problem, RefusalError
from ..module_utils.system import sha256_of, write
from .bundle import FORMAT, MANIFEST, PLAIN_PATH, SECTIONS, Manifest, read_manifest


class BundleFolder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.added = folder, list[str]()
        blank: Manifest = {"format": FORMAT, **{section: {} for section in SECTIONS}}
        self.manifest = read_manifest(folder / MANIFEST, folder) if (folder / MANIFEST).exists() else blank

    def has(self, path: str, sha256: str) -> bool:
        """A file that a broken-off run has left counts too."""
        file, known = self.folder / path, self.manifest["files"].get(path, {}).get("sha256", sha256)
        if known != sha256 or not PLAIN_PATH.fullmatch(path):
            message = f"The bundle cannot take {path}: that name is not plain, or it has other bytes under it."
            raise RefusalError(Problem("bundle_unwritable", message, "Write a new bundle into an empty folder."))
        if not file.is_file() or sha256_of(file) != sha256:
            return False
        self.manifest["files"][path] = {"sha256": sha256, "bytes": file.stat().st_size}
        return True

    def add(self, path: str, sha256: str, bring: Callable[[Path], object], variable: str) -> str:
        if not self.has(path, sha256):
            file = self.folder / path
            draft = self.folder / f"{sha256}.unchecked"
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                bring(draft)
                downloads.check_hash(sha256_of(draft), sha256, f"the file {file.name}", variable)
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)
            self.manifest["files"][path] = {"sha256": sha256, "bytes": file.stat().st_size}
            self.added.append(path)
        return path

    def fetch(self, path: str, sha256: str, url: str, variable: str) -> str:
        return self.add(path, sha256, lambda draft: downloads.download(url, variable, draft), variable)

    def copy(self, path: str, source: str | Path, sha256: str | None = None, variable: str = "gpu_bundle") -> str:
        return self.add(path, sha256 or sha256_of(source), lambda draft: shutil.copyfile(source, draft), variable)

    def save(self) -> None:
        write(self.folder / MANIFEST, json.dumps(self.manifest, indent=1, sort_keys=True) + "\n")
        sums = "".join(f"{file['sha256']}  {path}\n" for path, file in sorted(self.manifest["files"].items()))
        write(self.folder / "SHA256SUMS", f"{sums}{sha256_of(self.folder / MANIFEST)}  {MANIFEST}\n")

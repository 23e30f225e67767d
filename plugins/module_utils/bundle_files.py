"""Brings a bundle's files onto a host. Each gets its name only once its hash is the manifest's."""

from __future__ import annotations

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import downloads
from .problems import Problem, RefusalError
from .system import sha256_of

AT_ONCE = 4
NAMED = 10


def damaged(paths: list[str], cause: str = "") -> Problem:
    more = f" and {len(paths) - NAMED} more" if paths[NAMED:] else ""
    message = f"Files of the bundle are missing or altered: {', '.join(paths[:NAMED])}{more}. {cause}".strip()
    return Problem("bundle_damaged", message, "Copy the whole bundle again, or let bundle.yml mend it.")


def _is_there(file: dict[str, Any]) -> bool:
    return Path(file["dest"]).exists() and sha256_of(file["dest"]) == file["sha256"]


def _fetch(file: dict[str, Any]) -> str | None:
    """Return why it could not be had."""
    dest = Path(file["dest"])
    draft = dest.with_name(f"{file['sha256']}.unchecked")
    dest.parent.mkdir(parents=True, exist_ok=True)
    try:
        if "arrived" in file:
            # The login user could still change the original.
            shutil.copyfile(file["arrived"], draft)
            Path(file["arrived"]).unlink()
        sha256 = sha256_of(draft) if "arrived" in file else downloads.download(file["url"], "gpu_bundle_url", draft)
    except RefusalError as refusal:
        return refusal.problems[0].message
    if sha256 != file["sha256"]:
        draft.unlink()
        return ""
    draft.chmod(0o755 if file["path"].startswith("tools/") else 0o644)
    draft.replace(dest)
    return None


def bring(files: list[dict[str, Any]]) -> list[str]:
    """Return the places of those that the controller has to send."""
    with ThreadPoolExecutor(AT_ONCE) as pool:
        due = [file for file, is_there in zip(files, pool.map(_is_there, files)) if not is_there]
        own = [file for file in due if "url" in file or "arrived" in file]
        causes = {file["path"]: cause for file, cause in zip(own, pool.map(_fetch, own)) if cause is not None}
    if causes:
        raise RefusalError(damaged(list(causes), max(causes.values())))
    return [file["dest"] for file in due if file not in own]

"""Files that a host fetches itself."""

from __future__ import annotations

import hashlib
import json
import os
import re
import time
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any, Callable, TypeVar
from urllib.error import HTTPError

from ansible.module_utils.urls import open_url

from .problems import Problem, RefusalError
from .system import first_match

LONGEST_HASH_LIST = 1 << 20
PAUSES = (1, 4)
# A download has stalled if this long brings less than this much.
STALL_SECONDS, STALL_BYTES = 30, 30_000
LASTING_STATUSES = (400, 401, 403, 404, 407, 410)

Result = TypeVar("Result")


def retried(attempt: Callable[[], Result]) -> Result:
    for pause in PAUSES:
        with suppress(PassingError):
            return attempt()
        time.sleep(pause)
    return attempt()


class PassingError(RefusalError):
    """A second try may succeed."""


def requested(url: str, variable: str, read: Callable[[Any], Result], who: str = "host") -> Result:
    def attempt() -> Result:
        try:
            # A redirect often leads to somebody else's storage.
            with open_url(url, timeout=STALL_SECONDS, unredirected_headers=["Authorization"]) as response:
                return read(response)
        except (OSError, HTTPException, ValueError) as error:
            # A query may hold a signature.
            message = f"The {who} cannot fetch {url.partition('?')[0]}: {error}."
            kind = RefusalError if isinstance(error, HTTPError) and error.code in LASTING_STATUSES else PassingError
            raise kind(Problem("download_failed", message, f"Let it reach that, or check {variable}.")) from error

    return retried(attempt)


def _copy(response: Any, write: Callable[[bytes], object]) -> str:
    """Return the SHA-256."""
    digest, total, mark = hashlib.sha256(), 0, (time.monotonic(), 0)
    while chunk := response.read1(1 << 20):
        if not total and re.match(rb"(?i)\s*<(!doctype html|html)", chunk):
            raise ValueError("the answer is a web page, such as a proxy's or a login's")
        digest.update(chunk)
        write(chunk)
        total += len(chunk)
        if total - mark[1] >= STALL_BYTES:
            mark = (time.monotonic(), total)
        elif time.monotonic() - mark[0] > STALL_SECONDS:
            raise TimeoutError(f"it stalled after {total} bytes")
    if total < int(response.headers.get("Content-Length") or 0):
        raise ValueError(f"it broke off after {total} of {response.headers['Content-Length']} bytes")
    return digest.hexdigest()


def download(url: str, variable: str, destination: Path) -> str:
    """Return the SHA-256. The file has its name only once it is whole."""
    draft = destination.with_suffix(".part")

    def save(response: Any) -> str:
        with draft.open("wb") as file:
            return _copy(response, file.write)

    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        sha256 = requested(url, variable, save)
        os.replace(draft, destination)
    finally:
        draft.unlink(missing_ok=True)
    return sha256


def check_hash(found: str, wanted: str, what: str, variable: str) -> None:
    if found != wanted:
        message = f"{what[0].upper()}{what[1:]} has the SHA-256 {found}, not {wanted}."
        fix = f"Fetch it again. If it is the right file, put its published hash into {variable}."
        raise RefusalError(Problem("cudnn_hash_wrong" if variable == "cudnn_sha256" else "hash_wrong", message, fix))


def fetch(url: str, sha256: str, variable: str) -> bytes:
    def whole(response: Any) -> bytes:
        chunks: list[bytes] = []
        if _copy(response, chunks.append) != sha256:
            message = f"{url} is not the file that its makers published: its SHA-256 differs."
            raise PassingError(Problem("hash_wrong", message, f"Repair the mirror, or check {variable}."))
        return b"".join(chunks)

    return requested(url, variable, whole)


def size(url: str, variable: str) -> int | None:
    """Ask with GET, which some servers allow where they refuse HEAD."""
    length = requested(url, variable, lambda response: response.headers.get("Content-Length", ""))
    return int(length) if length.isdigit() else None


def published_hash(url: str, file_name: str) -> str:
    """Read a .sha256 file, or one of NVIDIA's manifests."""
    fix = "Set cudnn_sha256 to the tarball's hash, or pin a cuDNN whose hash the catalogue has."
    try:
        text = requested(url, "cudnn_mirror", lambda response: response.read(LONGEST_HASH_LIST)).decode(
            errors="replace"
        )
    except RefusalError as refusal:
        message = f"{refusal.problems[0].message} Nothing is installed unchecked."
        raise RefusalError(Problem("cudnn_hash_missing", message, fix)) from refusal
    if url.endswith(".json"):
        records = [record for record in re.findall(r"\{[^{}]*\}", text) if f'/{file_name}"' in record]
        text = str(json.loads(records[0]).get("sha256")) if records else ""
    found = first_match(r"\b([0-9a-fA-F]{64})\b", text)
    if not found:
        raise RefusalError(Problem("cudnn_hash_missing", f"{url} holds no SHA-256 for {file_name}.", fix))
    return found.lower()

"""Runs installers: runfiles, conda and uv."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path
from typing import Any

from . import layout, module_builds
from .downloads import PassingError, retried
from .problems import Problem, RefusalError
from .system import flush, run, write
from .way_back import keep_runfile

TIME_LIMIT = 4 * 3600
CACHES = (f"{layout.CACHE}/uv", f"{layout.CACHE}/pip", f"{layout.CACHE}/conda")


def run_all(commands: list[dict[str, Any]]) -> None:
    for command in commands:
        started = time.time()
        outcome = run(command["argv"], TIME_LIMIT, {**os.environ, **command["variables"]})
        if outcome.code and (failed := module_builds.failed_build(since=started)):
            raise module_builds.build_failure(*failed, "Do not reboot before a run has succeeded.")
        if outcome.code:
            message = f"Installing {command['purpose']} failed:\n{outcome.tail()}"
            raise PassingError(Problem("installer_failed", message, "Mend the cause, and run again."))
        if command.get("keep_as"):
            keep_runfile(Path(command["file"]), command["keep_as"])
    # What marks the work as finished must not reach the disk before the work does.
    flush(*layout.SYSTEM_FOLDERS, layout.ROOT, layout.CACHE)


def build(folder: Path, commands: list[dict[str, Any]], requirements: str) -> None:
    """The list of wheels lies beside the folder, as conda wants an empty one."""
    listing = Path(f"{folder}.txt")
    # A build that broke off may have been cut short by a power failure, which leaves empty files in the caches too.
    for cache in CACHES if listing.exists() else ():
        shutil.rmtree(cache, ignore_errors=True)
    write(listing, requirements)

    def attempt() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        run_all(commands)

    try:
        retried(attempt)
    except RefusalError:
        shutil.rmtree(folder, ignore_errors=True)
        listing.unlink()
        raise
    # Packages bring modes of their own.
    run(["chmod", "-R", "go+rX,go-w", str(folder)], TIME_LIMIT)
    (folder / layout.STAGED).touch()
    listing.rename(folder / "requirements.txt")

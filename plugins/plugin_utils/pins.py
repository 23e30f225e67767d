"""Version pins as people type them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..module_utils.problems import Problem, RefusalError
from ..module_utils.versions import agree, numbers, series
from .catalogue import known_versions
from .stack import PARTS, TITLES

SPELLING = re.compile(r"[vVrR]?([0-9]{1,4}(?:[.-][0-9]{1,4}){0,3})")
MOST_NUMBERS = {"driver": 3, "cuda": 3, "cudnn": 4, "tensorflow": 3, "python": 3}


def read_pins(values: Mapping[str, object], names: Mapping[str, str], unlisted: tuple[str, ...] = ()) -> dict[str, str]:
    """Return the pins that are set, by part. Those in unlisted may name a version that the catalogue lacks."""
    pins: dict[str, str] = {}
    problems: list[Problem] = []
    for part in PARTS:
        value = values.get(names[part])
        if value is None or value == "":
            continue
        try:
            pins[part] = _spelt(part, names[part], value)
            if part not in unlisted:
                _require_known(part, names[part], pins[part])
        except RefusalError as refusal:
            problems += refusal.problems
    if problems:
        raise RefusalError(*problems)
    return pins


def _spelt(part: str, name: str, value: object) -> str:
    match = SPELLING.fullmatch(str(value).strip())
    if not match or len(numbers(match[1])) > MOST_NUMBERS[part]:
        message = f"{name}: {str(value)[:40]!r} is not a version of a {TITLES[part]} release."
        raise RefusalError(
            Problem("pin_unreadable", message, f'Write it like "{known_versions(part)[-1]}", or unset it.')
        )
    version = match[1].replace("-", ".")
    if isinstance(value, float) and _may_have_lost_a_zero(part, version):
        message = f"{name} arrived as the number {version}, which is also what an unquoted {version}0 becomes."
        fix = f'Write "{version}" or "{version}0" in quotes. On an INI host line, write v{version} or v{version}0.'
        raise RefusalError(Problem("pin_ambiguous", message, fix))
    return version


def _may_have_lost_a_zero(part: str, version: str) -> bool:
    if part == "driver":
        return len(version.partition(".")[2]) < 3
    return not version.endswith(".0") and f"{version}0" in map(series, known_versions(part))


def _require_known(part: str, name: str, version: str) -> None:
    known = known_versions(part)
    if any(agree(version, release) for release in known):
        return
    if numbers(version) > numbers(known[-1]):
        message = f"{name}: {TITLES[part]} {version} is newer than the catalogue, which ends at {known[-1]}."
        raise RefusalError(Problem("pin_too_new", message, f'Upgrade the collection, or set {name}: "{known[-1]}".'))
    nearest = next(release for release in known if numbers(release) > numbers(version))
    message = f"{name}: the catalogue has no {TITLES[part]} {version}."
    raise RefusalError(Problem("pin_unknown", message, f'The next release is "{nearest}".'))

"""From pins to a whole stack, or to the reasons why there is none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..module_utils.problems import Problem, RefusalError
from ..module_utils.versions import agree, major, series
from .search import Search
from .stack import Request, Stack


def resolve(request: Request) -> Stack:
    stack = Search(request, {}).best()
    if not stack:
        raise RefusalError(*_problems(request))
    kept: dict[str, str] = {}
    for part, version in _installed(request):
        keeping = Search(request, {**kept, part: version}).best()
        if keeping:
            stack, kept[part] = keeping, version
    return stack


def _installed(request: Request) -> Iterator[tuple[str, str]]:
    """Yield the installed parts that should outrank the defaults, the costliest to change first."""
    pins, environment = request.pins, request.environment
    driver = next((driver for driver in request.drivers if driver.installed), None)
    toolkit = next((toolkit for toolkit in request.toolkits if toolkit.installed), None)
    present = {
        "driver": driver.version if driver else None,
        "tensorflow": environment.tensorflow if environment else None,
        "python": environment.python if environment else None,
        # A pinned TensorFlow that cannot use the toolkit gets another one beside it.
        "cuda": toolkit.version if toolkit and "tensorflow" not in pins else None,
    }
    for part, version in present.items():
        if version and agree(version, pins.get(part)):
            yield part, version


def _with_pins(request: Request, pins: dict[str, str]) -> Request:
    return replace(request, pins=pins)


def _without(pins: dict[str, str], part: str) -> dict[str, str]:
    return {name: version for name, version in pins.items() if name != part}


def _problems(request: Request) -> Iterator[Problem]:
    """Name each smallest set of pins that cannot hold together."""
    pins = dict(request.pins)
    while not Search(_with_pins(request, pins), {}).best():
        culprits = pins
        for part in pins:
            if not Search(_with_pins(request, _without(culprits, part)), {}).best():
                culprits = _without(culprits, part)
        search = Search(_with_pins(request, culprits), {})
        search.best()
        if not culprits:
            yield Problem("no_stack_fits", f"No stack fits this host: {search.obstacle[1]}.", _other_ways(request) or "Change the GPUs or the OS.")
            return
        spelt = " and ".join(f'{request.names[part]} "{version}"' for part, version in culprits.items())
        message = f"{spelt} cannot work{' together' if len(culprits) > 1 else ' here'}: {search.obstacle[1]}."
        yield Problem("pins_do_not_fit", message, _fix(request, culprits))
        pins = _without(pins, next(iter(culprits)))


def _fix(request: Request, culprits: dict[str, str]) -> str:
    changes = []
    for part in culprits:
        stack = Search(_with_pins(request, _without(request.pins, part)), {}).best()
        version = stack.versions()[part] if stack else None
        if version:
            short = str(major(version)) if part == "driver" else series(version)
            if Search(_with_pins(request, {**request.pins, part: short}), {}).best():
                changes.append(f'{request.names[part]}: "{short}"')
    first = f"Set {', or '.join(changes)}." if changes else f"Unset {request.names[next(iter(culprits))]}, so that a fitting version is chosen."
    return f"{first} {_other_ways(request, 'Or set')}".strip()


def _other_ways(request: Request, opening: str = "Set") -> str:
    """Return the settings, other than versions, each of which would make the pins work."""
    working = [label for label, changes in request.alternatives.items() if Search(replace(request, **changes), {}).best()]
    return f"{opening} {', or '.join(working)}." if working else ""

"""From pins to a whole stack, or to the reasons why there is none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from ..module_utils.problems import Problem, RefusalError
from ..module_utils.versions import agree, major, series
from .search import Search
from .stack import LAYERS, Request, Stack


def resolve(request: Request) -> Stack:
    stack = _solve(request, request.pins)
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
        "python": environment.python if environment and agree(environment.tensorflow, pins.get("tensorflow")) else None,
        # A pinned TensorFlow that cannot use the toolkit gets another one beside it.
        "cuda": toolkit.version if toolkit and "tensorflow" not in pins else None,
    }
    for part, version in present.items():
        if version and agree(version, pins.get(part)):
            yield part, version


def _solve(request: Request, pins: dict[str, str]) -> Stack | None:
    return Search(replace(request, pins=pins), {}).best()


def _problems(request: Request) -> Iterator[Problem]:
    """Name each smallest set of pins that cannot hold together."""
    found: list[set[str]] = []
    for size in range(len(request.pins) + 1):
        for parts in combinations(request.pins, size):
            search = Search(replace(request, pins={part: request.pins[part] for part in parts}), {})
            if any(smaller <= set(parts) for smaller in found) or search.best():
                continue
            found.append(set(parts))
            if parts:
                spelt = " and ".join(f'{request.names[part]} "{request.pins[part]}"' for part in parts)
                message = f"{spelt} cannot work {'together' if size > 1 else 'here'}: {search.obstacle}."
                yield Problem("pins_do_not_fit", message, _fix(request, parts))
            else:
                yield Problem(
                    "no_stack_fits", f"No stack fits this host: {search.obstacle}.", _fix_without_pins(request)
                )


def _fix(request: Request, culprits: tuple[str, ...]) -> str:
    """Return changes that make all pins work or, where other pins are wrong as well, at least these."""
    for pins in (request.pins, {part: request.pins[part] for part in culprits}):
        changes = [change for part in culprits if (change := _working_pin(request, pins, part))]
        changes += _working_settings(replace(request, pins=pins))
        if changes:
            return f"Set {', or '.join(changes)}."
    return f"Unset {request.names[culprits[0]]}, so that a fitting version is chosen."


def _working_pin(request: Request, pins: dict[str, str], part: str) -> str | None:
    stack = _solve(request, {name: version for name, version in pins.items() if name != part})
    version = stack.versions()[part] if stack else None
    if not version:
        return None
    short = str(major(version)) if part == "driver" else series(version)
    return f'{request.names[part]}: "{short}"' if _solve(request, {**pins, part: short}) else None


def _working_settings(request: Request) -> list[str]:
    return [
        label for label, changes in request.alternatives.items() if _solve(replace(request, **changes), request.pins)
    ]


def _fix_without_pins(request: Request) -> str:
    changes = _working_settings(replace(request, pins={}))
    if request.alternatives:
        changes += [f"gpu_stack: {top}" for top in reversed(LAYERS) if _solve(replace(request, top=top), {})][:1]
    return f"Set {', or '.join(changes)}." if changes else "Use other GPUs, or another release of the OS."

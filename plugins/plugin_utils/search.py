"""Finds the most preferred stack that meets a request's pins and every rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import IntEnum, auto
from typing import TypeVar

from ..module_utils.versions import agree, at_least, major, numbers, series
from . import catalogue, rules
from .catalogue import RULES, Release
from .stack import TITLES, Cudnn, Environment, Part, Request, Stack

T = TypeVar("T")


class Step(IntEnum):
    """How far a try got. The rule that stopped the furthest one explains a failure best."""

    TENSORFLOW = auto()
    PYTHON = auto()
    CUDA_OFFERED = auto()
    CUDA_FITS_TENSORFLOW = auto()
    CUDA_FITS_GPUS = auto()
    CUDNN_OFFERED = auto()
    CUDNN_FITS = auto()
    TOOLKIT = auto()
    DRIVER_OFFERED = auto()
    DRIVER_FITS_GPUS = auto()
    DRIVER_FITS_CUDA = auto()


def distance(version: str, anchor: str) -> tuple[bool, list[int], list[int]]:
    """Sort the anchor's series first, then later ones, then earlier ones. In a series the newest comes first."""
    earlier = not at_least(series(version), series(anchor))
    return earlier, [-n if earlier else n for n in numbers(version)[:2]], [-n for n in numbers(version)[2:]]


def _narrowed(part: Part, pin: str | None) -> Part:
    """An offer stands for a whole branch or series, so an exact pin picks from it."""
    return replace(part, version=pin) if pin and not part.installed and len(pin) > len(part.version) else part


class Search:
    def __init__(self, request: Request, kept: dict[str, str]) -> None:
        """Kept holds the versions of installed parts that are to stay although no pin names them."""
        self.request = request
        self.kept = kept
        self.pins = {**request.pins, **kept}
        self.obstacle = ""
        self._furthest = 0
        self._dead_ends: set[tuple[str, str]] = set()
        self._drivers: dict[tuple[str, ...], Part | None] = {}

    def best(self) -> Stack | None:
        if not self.request.wants("cuda"):
            driver = self._driver([], None)
            return Stack(driver) if driver else None
        if not self.request.wants("tensorflow"):
            return next(self._system_stacks(None), None)
        stack = next(self._tensorflow_stacks(strict=True), None)
        # Otherwise the pins of CUDA and cuDNN are left to the host, and TensorFlow brings libraries of its own.
        if not stack and (len(self.request.libraries) == 1 or "tensorflow" not in self.request.pins):
            return next(self._tensorflow_stacks(strict=False), None)
        return stack

    def _passes(self, step: Step, violation: str | None) -> bool:
        if violation and step > self._furthest:
            self._furthest, self.obstacle = step, violation
        return not violation

    def _offered(self, step: Step, part: str, items: Iterable[T], version: Callable[[T], str], lack: str) -> list[T]:
        pin = self.pins.get(part)
        matching = [item for item in items if agree(version(item), pin)]
        self._passes(step, None if matching else f"there is no {TITLES[part]}{f' {pin}' if pin else ''} {lack}")
        return matching

    def _releases(self) -> Iterator[tuple[Release, str]]:
        request, default = self.request, RULES["default"]["tensorflow"]
        # Newest first, with releases past the default as a last resort.
        for release in sorted(catalogue.TENSORFLOW.values(), key=lambda r: not at_least(default, r.version)):
            if not agree(release.version, self.pins.get("tensorflow")):
                continue
            unfit = rules.tensorflow_on_machine(release, request.platform, request.architecture, request.avx)
            if self._passes(Step.TENSORFLOW, unfit or rules.tensorflow_on_gpus(release, request.gpus)):
                python = self._python(release)
                if python:
                    yield release, python

    def _python(self, release: Release) -> str | None:
        pin, oldest = self.pins.get("python"), self.request.oldest_python
        if pin and "." in pin:
            too_old = (
                None if at_least(pin, oldest) else f"environments are built for Python {oldest} and later, not {pin}"
            )
            return pin if self._passes(Step.PYTHON, too_old or rules.tensorflow_with_python(release, pin)) else None
        host = series(self.request.host_python or "")
        return host if host in release.pythons else release.pythons[0]

    def _tensorflow_stacks(self, strict: bool) -> Iterator[Stack]:
        present = self.request.environment
        for release, python in self._releases():
            same = present if present and present.tensorflow == release.version else None
            for libraries in sorted(self.request.libraries, key=lambda name: not same or name != same.libraries):
                if libraries == "system":
                    yield from self._on_system_libraries(release, python) if strict else ()
                elif not (strict and self.request.own_tarball):
                    anchors = (
                        (same.cuda, same.cudnn)
                        if same and same.libraries == libraries
                        else (release.cuda, release.cudnn)
                    )
                    for cuda, cudnn in self._own_libraries(release, libraries, anchors, strict):
                        if (cuda, cudnn) not in self._dead_ends:
                            yield from self._system_stacks(Environment(release.version, python, libraries, cuda, cudnn))
                            # Only the first stack is ever taken, so to get here means that there was none.
                            self._dead_ends.add((cuda, cudnn))

    def _on_system_libraries(self, release: Release, python: str) -> Iterator[Stack]:
        for toolkit in self._toolkits(Step.CUDA_OFFERED, release.cuda):
            if "cuda" in self.request.frozen and not toolkit.installed:
                self._passes(
                    Step.CUDA_OFFERED, "the host lacks a fitting CUDA toolkit, and the cuda role is not in this run"
                )
            elif self._cuda_fits(release, toolkit.version, is_toolkit=True):
                cudnn = self._cudnn(toolkit, release)
                driver = self._driver([toolkit.version], toolkit) if cudnn else None
                if cudnn and driver:
                    environment = Environment(
                        release.version, python, "system", series(toolkit.version), series(cudnn.version)
                    )
                    yield Stack(driver, toolkit, cudnn, environment)

    def _cuda_fits(self, release: Release, cuda: str, is_toolkit: bool = False) -> bool:
        unfit = rules.tensorflow_with_cuda(release, cuda)
        if not self._passes(Step.CUDA_FITS_TENSORFLOW, self._with_offers(unfit) if is_toolkit else unfit):
            return False
        return self._passes(Step.CUDA_FITS_GPUS, rules.part_on_gpus("cuda", cuda, self.request.gpus))

    def _with_offers(self, violation: str | None) -> str | None:
        """Where nobody asked for this toolkit, the cause is that the sources have no other."""
        if not violation or "cuda" in self.pins or "cuda" not in self.request.offers:
            return violation
        return f"{violation.rpartition(', not ')[0]}, and there is none {self.request.offers['cuda']}"

    def _cudnn_fits(self, release: Release | None, cudnn: str) -> bool:
        violation = rules.tensorflow_with_cudnn(release, cudnn, self.request.platform) if release else None
        return self._passes(Step.CUDNN_FITS, violation or rules.part_on_gpus("cudnn", cudnn, self.request.gpus))

    def _own_libraries(
        self, release: Release, source: str, anchors: tuple[str, str], strict: bool
    ) -> Iterator[tuple[str, str]]:
        """Yield the CUDA and cuDNN that wheels or conda can put into the environment."""
        lack = f"from {source} for TensorFlow {release.version}"
        pins = self.request.pins

        def ordered(step: Step, part: str, versions: list[str], anchor: str) -> list[str]:
            if not versions or (strict and part in pins):
                versions = self._offered(step, part, versions, str, lack)
            return sorted(versions, key=lambda version: (not agree(version, pins.get(part)), distance(version, anchor)))

        for cuda in ordered(Step.CUDA_OFFERED, "cuda", catalogue.library_cudas(release, source), anchors[0]):
            if self._cuda_fits(release, cuda):
                cudnns = ordered(
                    Step.CUDNN_OFFERED, "cudnn", catalogue.library_cudnns(release, source, cuda), anchors[1]
                )
                cudnn = next((version for version in cudnns if self._cudnn_fits(release, version)), None)
                if cudnn:
                    yield cuda, cudnn

    def _system_stacks(self, environment: Environment | None) -> Iterator[Stack]:
        """Yield the host's own layers: alone, or under an environment that brings its libraries."""
        request = self.request
        if environment:
            pin_met = (
                "cuda" in request.pins and "cuda" not in self.kept and agree(environment.cuda, request.pins["cuda"])
            )
            toolkits = self._toolkits(Step.TOOLKIT, environment.cuda, pin_is_binding=not pin_met)
            needs_cudnn = bool(request.own_tarball) or not agree(environment.cudnn, request.pins.get("cudnn"))
        else:
            toolkits, needs_cudnn = self._toolkits(Step.CUDA_OFFERED, RULES["default"]["cuda"]), request.wants("cudnn")
        for toolkit in toolkits:
            unfit = self._with_offers(rules.part_on_gpus("cuda", toolkit.version, request.gpus))
            if not self._passes(Step.TOOLKIT if environment else Step.CUDA_FITS_GPUS, unfit):
                continue
            cudnn = self._cudnn(toolkit, None) if needs_cudnn else None
            if needs_cudnn and not cudnn:
                continue
            driver = self._driver([toolkit.version, *([environment.cuda] if environment else [])], toolkit)
            if driver:
                yield Stack(driver, toolkit, cudnn, environment)

    def _toolkits(self, step: Step, anchor: str, pin_is_binding: bool = True) -> list[Part]:
        request, pin = self.request, self.pins.get("cuda")
        toolkits = [toolkit for toolkit in request.toolkits if toolkit.installed or "cuda" not in self.kept]
        if pin_is_binding:
            toolkits = self._offered(step, "cuda", toolkits, lambda part: part.version, request.offers.get("cuda", ""))
        installed = [toolkit for toolkit in toolkits if toolkit.installed]
        offered = sorted(
            (t for t in toolkits if not t.installed),
            key=lambda t: (t.source != request.preferred_source, distance(t.version, anchor)),
        )
        ranked = sorted(installed + offered, key=lambda toolkit: not agree(toolkit.version, pin))
        return [_narrowed(toolkit, pin) if agree(toolkit.version, pin) else toolkit for toolkit in ranked]

    def _cudnn(self, toolkit: Part, release: Release | None) -> Cudnn | None:
        request, cuda = self.request, toolkit.version
        tested = release.tested_cudnn(request.platform) if release else catalogue.tested_cudnn(cuda)
        candidates = [c for c in request.installed_cudnns if request.cudnn_sha256 in (None, c.sha256)]
        if request.own_tarball:
            wanted = request.own_tarball
            if wanted.cuda and not catalogue.cudnn_build_fits(wanted.cuda, cuda):
                self._passes(Step.CUDNN_FITS, f"cudnn_tarball is built for CUDA {wanted.cuda}, not for {cuda}")
                return None
            candidates = [c for c in candidates if agree(c.version, wanted.version)]
            candidates.append(replace(wanted, cuda=wanted.cuda or series(cuda)))
        else:
            archives = catalogue.cudnn_archives(cuda, request.architecture)
            candidates += [
                Cudnn(row["version"], row["cuda"], row["sha256"], path=row["path"])
                for row in sorted(archives, key=lambda row: distance(row["version"], tested))
            ]
            # With no known hash, the tested release still resolves. The user has to supply the tarball.
            candidates += [Cudnn(tested, series(cuda))] if release else []
        usable = [c for c in candidates if catalogue.cudnn_build_fits(c.cuda, cuda)]
        lack = f"for CUDA {series(cuda)}" + (" in cudnn_tarball" if request.own_tarball else " in the catalogue")
        if release and "cudnn" in request.frozen:
            usable, lack = (
                [c for c in usable if c.lib],
                f"for CUDA {series(cuda)} on the host, and the cudnn role is not in this run",
            )
        matching = self._offered(Step.CUDNN_OFFERED, "cudnn", usable, lambda cudnn: cudnn.version, lack)
        return next((cudnn for cudnn in matching if self._cudnn_fits(release, cudnn.version)), None)

    def _driver(self, cudas: list[str], toolkit: Part | None) -> Part | None:
        key = (*cudas, toolkit.source if toolkit else "")
        if key not in self._drivers:
            self._drivers[key] = next(
                (d for d in self._ranked_drivers(cudas, key[-1]) if self._driver_fits(d, cudas)), None
            )
        return self._drivers[key]

    def _ranked_drivers(self, cudas: list[str], toolkit_source: str) -> list[Part]:
        request, long_term = self.request, RULES["driver"]["long_term"]
        drivers = [driver for driver in request.drivers if driver.installed or "driver" not in self.kept]
        drivers = self._offered(
            Step.DRIVER_OFFERED, "driver", drivers, lambda part: part.version, request.offers.get("driver", "")
        )
        shipped_with = [catalogue.CUDA.get(series(cuda), {}).get(f"{request.platform}_driver") or "0" for cuda in cudas]
        # A GPU that the catalogue does not know is new, and wants a new driver.
        all_known = all(gpu.facts for gpu in request.gpus)

        def rank(driver: Part) -> tuple[object, ...]:
            if driver.installed:
                return (False,)
            return (
                True,
                (driver.source == "distro") != (toolkit_source == "distro"),
                driver.version not in long_term,
                not all(at_least(driver.version, version) for version in shipped_with),
                long_term.index(driver.version)
                if all_known and driver.version in long_term
                else -major(driver.version),
            )

        return [_narrowed(driver, self.pins.get("driver")) for driver in sorted(drivers, key=rank)]

    def _driver_fits(self, driver: Part, cudas: list[str]) -> bool:
        request = self.request
        if not driver.version:
            return True
        unfit = rules.part_on_gpus("driver", driver.version, request.gpus) or rules.driver_with_flavour(
            driver.version, request.flavour
        )
        return self._passes(Step.DRIVER_FITS_GPUS, unfit) and all(
            self._passes(Step.DRIVER_FITS_CUDA, rules.driver_with_cuda(driver.version, cuda, request.platform))
            for cuda in cudas
        )

"""Finds the most preferred stack that meets a request's pins and every rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import IntEnum, auto
from typing import TypeVar

from ..module_utils.versions import agree, at_least, series
from . import catalogue, rules
from .catalogue import RULES, Release
from .preferences import RELEASES, distance, ranked_drivers, ranked_toolkits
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
        request = self.request
        for release in RELEASES:
            if not agree(release.version, self.pins.get("tensorflow")):
                continue
            unfit = rules.tensorflow_on_machine(release, request.platform, request.architecture, request.avx)
            if self._passes(Step.TENSORFLOW, unfit or rules.tensorflow_on_gpus(release, request.gpus)):
                python = self._python(release)
                if python:
                    yield release, python

    def _python(self, release: Release) -> str | None:
        pin, oldest = self.pins.get("python"), self.request.oldest_python
        if pin and not at_least(pin, oldest):
            self._passes(Step.PYTHON, f"environments are built for Python {oldest} and later, not {pin}")
            return None
        if pin and "." in pin:
            return pin if self._passes(Step.PYTHON, rules.tensorflow_with_python(release, pin)) else None
        host = series(self.request.host_python or "")
        return host if host in release.pythons else release.pythons[0]

    def _tensorflow_stacks(self, strict: bool) -> Iterator[Stack]:
        present = self.request.environment
        for release, python in self._releases():
            # What the host's environment is made of comes first, as long as its TensorFlow stays.
            same = present if present and present.tensorflow == release.version else None
            for source in sorted(self.request.libraries, key=lambda name: not same or name != same.libraries):
                if source == "system" and strict:
                    yield from self._on_system_libraries(release, python)
                elif source != "system" and not (strict and self.request.own_tarball):
                    anchor = same if same and same.libraries == source else release
                    for libraries in self._own_libraries(release, source, anchor, strict):
                        if libraries not in self._dead_ends:
                            yield from self._system_stacks(Environment(release.version, python, source, *libraries))
                            # Only the first stack is ever taken, so to get here means that there was none.
                            self._dead_ends.add(libraries)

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
        self, release: Release, source: str, anchor: Release | Environment, strict: bool
    ) -> Iterator[tuple[str, str]]:
        """Yield the CUDA and cuDNN that wheels or conda can put into the environment."""
        lack = f"from {source} for TensorFlow {release.version}"
        pins = self.request.pins

        def ordered(step: Step, part: str, versions: list[str], near: str) -> list[str]:
            if not versions or (strict and part in pins):
                versions = self._offered(step, part, versions, str, lack)
            return sorted(versions, key=lambda version: (not agree(version, pins.get(part)), distance(version, near)))

        for cuda in ordered(Step.CUDA_OFFERED, "cuda", catalogue.library_cudas(release, source), anchor.cuda):
            if self._cuda_fits(release, cuda):
                cudnns = ordered(
                    Step.CUDNN_OFFERED, "cudnn", catalogue.library_cudnns(release, source, cuda), anchor.cudnn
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
        toolkits = [toolkit for toolkit in self.request.toolkits if toolkit.installed or "cuda" not in self.kept]
        if pin_is_binding:
            toolkits = self._offered_parts(step, "cuda", toolkits)
        return ranked_toolkits(toolkits, self.request, anchor)

    def _offered_parts(self, step: Step, name: str, parts: list[Part]) -> list[Part]:
        return self._offered(step, name, parts, lambda part: part.version, self.request.offers.get(name, ""))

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
            usable = [cudnn for cudnn in usable if cudnn.lib]
            lack = f"for CUDA {series(cuda)} on the host, and the cudnn role is not in this run"
        matching = self._offered(Step.CUDNN_OFFERED, "cudnn", usable, lambda cudnn: cudnn.version, lack)
        return next((cudnn for cudnn in matching if self._cudnn_fits(release, cudnn.version)), None)

    def _driver(self, cudas: list[str], toolkit: Part | None) -> Part | None:
        key = (*cudas, toolkit.source if toolkit else "")
        if key not in self._drivers:
            drivers = [driver for driver in self.request.drivers if driver.installed or "driver" not in self.kept]
            offered = self._offered_parts(Step.DRIVER_OFFERED, "driver", drivers)
            ranked = ranked_drivers(offered, self.request, cudas, toolkit_source=key[-1])
            self._drivers[key] = next((driver for driver in ranked if self._driver_fits(driver.version, cudas)), None)
        return self._drivers[key]

    def _driver_fits(self, driver: str, cudas: list[str]) -> bool:
        """An image build has no driver, which fits everything."""
        request = self.request
        if not driver:
            return True
        unfit = rules.part_on_gpus("driver", driver, request.gpus) or rules.driver_with_flavour(driver, request.flavour)
        too_old = (rules.driver_with_cuda(driver, cuda, request.platform) for cuda in cudas)
        return self._passes(Step.DRIVER_FITS_GPUS, unfit) and all(
            self._passes(Step.DRIVER_FITS_CUDA, v) for v in too_old
        )

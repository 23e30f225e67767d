"""What the resolver is asked, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from ..module_utils.versions import agree
from .hardware import Gpu

PARTS = ("driver", "cuda", "cudnn", "tensorflow", "python")
LAYERS = ("driver", "cuda", "cudnn", "tensorflow")
TITLES = {"driver": "driver", "cuda": "CUDA", "cudnn": "cuDNN", "tensorflow": "TensorFlow", "python": "Python"}
PLAIN_NAMES = {part: part for part in PARTS}
VARIABLES = {
    "driver": "nvidia_driver_version",
    "cuda": "cuda_version",
    "cudnn": "cudnn_version",
    "tensorflow": "tensorflow_version",
    "python": "tensorflow_python_version",
}


@dataclass(frozen=True)
class Part:
    """A driver or a toolkit that a host has or could get."""

    version: str
    source: str
    installed: bool = False
    location: str = ""

    def narrowed_to(self, pin: str | None) -> Part:
        """An offer stands for a whole branch or series, so an exact pin picks from it."""
        is_narrower = pin and agree(pin, self.version) and len(pin) > len(self.version)
        return replace(self, version=pin) if pin and is_narrower and not self.installed else self


@dataclass(frozen=True)
class Cudnn:
    version: str
    cuda: str
    sha256: str | None = None
    # An installed copy has a library folder, an archive has a path under NVIDIA's download address.
    lib: str = ""
    path: str = ""


@dataclass(frozen=True)
class Environment:
    tensorflow: str
    python: str
    libraries: str
    cuda: str
    cudnn: str


@dataclass(frozen=True)
class Request:
    pins: dict[str, str]
    drivers: tuple[Part, ...]
    toolkits: tuple[Part, ...]
    gpus: tuple[Gpu, ...] = ()
    top: str = "tensorflow"
    platform: str = "linux"
    architecture: str = "x86_64"
    avx: bool = True
    flavour: str | None = None
    # Of the toolkit, where several sources have one that fits.
    preferred_source: str = "nvidia"
    # Where TensorFlow's libraries may come from. One entry means that the user chose it.
    libraries: tuple[str, ...] = ("system",)
    installed_cudnns: tuple[Cudnn, ...] = ()
    own_tarball: Cudnn | None = None
    cudnn_sha256: str | None = None
    environment: Environment | None = None
    host_python: str | None = None
    oldest_python: str = "3"
    # Layers that no role of this run manages, so that TensorFlow can use only what is installed.
    frozen: frozenset[str] = frozenset()
    # For each part, the name of its pin, and a sentence on what the host's sources have.
    names: dict[str, str] = field(default_factory=lambda: dict(VARIABLES))
    offers: dict[str, str] = field(default_factory=dict)
    # Settings that a refusal may suggest, each with what it would change in this request.
    alternatives: dict[str, dict[str, Any]] = field(default_factory=dict)

    def wants(self, layer: str) -> bool:
        return LAYERS.index(layer) <= LAYERS.index(self.top)


@dataclass(frozen=True)
class Stack:
    driver: Part
    toolkit: Part | None = None
    cudnn: Cudnn | None = None
    environment: Environment | None = None

    def versions(self) -> dict[str, str | None]:
        """Return the five versions. CUDA and cuDNN are those that TensorFlow loads, where there is one."""
        env = self.environment
        own_libraries = env if env and env.libraries != "system" else None
        return {
            "driver": self.driver.version or None,
            "cuda": own_libraries.cuda if own_libraries else self.toolkit.version if self.toolkit else None,
            "cudnn": own_libraries.cudnn if own_libraries else self.cudnn.version if self.cudnn else None,
            "tensorflow": env.tensorflow if env else None,
            "python": env.python if env else None,
        }

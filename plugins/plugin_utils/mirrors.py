"""The five mirrors that one Artifactory or Nexus stands for."""

from collections.abc import Mapping
from typing import Any

from .variables import tidied


def with_mirrors(given: Mapping[str, Any]) -> dict[str, Any]:
    """Its repositories are named ubuntu, ubuntu-ports, debian, nvidia, pypi and conda-forge."""
    values = tidied(given)
    base = str(values.get("gpu_mirror", "")).rstrip("/")
    if not base.endswith(("/artifactory", "/repository")):
        return dict(given)
    pypi, conda = ("/api/pypi", "/api/conda") if base.endswith("/artifactory") else ("", "")
    mirrors = {
        "gpu_apt_mirror": base,
        "gpu_nvidia_repo_url": f"{base}/nvidia/compute/cuda/repos",
        "cudnn_mirror": f"{base}/nvidia/compute",
        "tensorflow_index_url": f"{base}{pypi}/pypi/simple",
        "tensorflow_conda_channel": f"{base}{conda}/conda-forge",
    }
    return {**given, **{name: url for name, url in mirrors.items() if name not in values}}

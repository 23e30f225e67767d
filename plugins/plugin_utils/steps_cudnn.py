"""What the cudnn role must do."""

from __future__ import annotations

import os
from typing import Any

from ..module_utils import layout
from ..module_utils.problems import Problem, RefusalError
from ..module_utils.versions import agree, major
from . import catalogue
from .host import Host
from .stack import Cudnn, Stack
from .steps import Steps
from .steps_cuda import toolkit_root


def cudnn_libraries(host: Host, cudnn: Cudnn) -> str:
    return cudnn.lib or f"{layout.CUDNN_ROOT}/{cudnn.version}-cuda{major(cudnn.cuda)}-{_sha256(host, cudnn)[:8]}/lib"


def _sha256(host: Host, cudnn: Cudnn) -> str:
    given = host.pinned_cudnn_hash or cudnn.sha256
    archives = catalogue.cudnn_archives(cudnn.cuda, host.probe["architecture"])
    known = [row["sha256"] for row in archives if agree(row["version"], cudnn.version)]
    if given or len(known) == 1:
        return given or known[0]
    message = f"The catalogue has no one hash for cuDNN {cudnn.version}, and nothing is installed unchecked."
    raise RefusalError(Problem("cudnn_hash_missing", message, "Set cudnn_tarball and cudnn_sha256."))


def cudnn_steps(host: Host, stack: Stack) -> Steps:
    steps, cudnn = Steps(), stack.cudnn
    if not cudnn or not stack.toolkit:
        return steps
    lib = cudnn_libraries(host, cudnn)
    if not lib.startswith(layout.CUDNN_ROOT):
        return steps
    _refuse_shadows(host, cudnn, toolkit_root(stack.toolkit))
    folder = os.path.dirname(lib)
    present: dict[str, Any] = next((found for found in host.probe["cudnns"] if found["lib"] == cudnn.lib), {})
    steps.details = {"folder": folder, "link": layout.CUDNN_LINK, "fetch": None if present else _fetch(host, cudnn)}
    steps.todo += [] if present else [f"fetch and unpack cuDNN {cudnn.version} for CUDA {major(cudnn.cuda)}"]
    steps.lacks_version = not present.get("live")
    if not present.get("linked") or present["real_lib"] not in host.probe["loader_folders"]:
        steps.todo.append(f"make cuDNN {cudnn.version} live")
    # Programs that were linked against an earlier major still find it.
    earlier = [found["lib"] for found in host.probe["cudnns"] if found["sha256"] and found["lib"] != lib]
    steps.want_file(host, layout.CUDNN_LOADER_CONF, layout.BANNER + "".join(f"{path}\n" for path in [lib, *earlier]))
    return steps


def _fetch(host: Host, cudnn: Cudnn) -> dict[str, Any]:
    tarball, sha256 = host.settings["cudnn_tarball"], _sha256(host, cudnn)
    if not tarball and not cudnn.path:
        message = f"The catalogue does not tell where cuDNN {cudnn.version} can be downloaded."
        raise RefusalError(Problem("cudnn_tarball_missing", message, "Set cudnn_tarball."))
    source = tarball or f"{host.settings['cudnn_mirror'].rstrip('/')}/{cudnn.path}"
    return {
        "url" if "://" in source else "file": source,
        "sha256": sha256,
        "version": cudnn.version,
        "cuda": major(cudnn.cuda),
        "tarball": f"{layout.CACHE}/cudnn-{sha256[:16]}.tar",
    }


def _refuse_shadows(host: Host, cudnn: Cudnn, root: str) -> None:
    """Refuse where nvcc would find somebody else's copy before ours."""
    searched_first = {f"{root}/include", "/usr/local/include"} - {"/usr/include"}
    for found in host.probe["cudnns"]:
        if found["include"] in searched_first and not agree(found["version"], cudnn.version):
            message = f"cuDNN {found['version']} in {found['include']} would hide {cudnn.version} from nvcc."
            raise RefusalError(
                Problem(
                    "cudnn_in_the_way", message, f'Move its files away, or set cudnn_version: "{found["version"]}".'
                )
            )

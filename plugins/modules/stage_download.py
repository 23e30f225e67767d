#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: stage_download
short_description: Fetch a file, check it, and unpack it beside what is live
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the roles. Checks the hash and the content of a cuDNN tarball, a runfile or a local-repository package.
  - A file that is wrong, or has been unpacked, is removed.
extends_documentation_fragment: gpufleet.stack.in_run
options:
  download:
    description: The download, from the plan.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Check the file and unpack it
  gpufleet.stack.stage_download:
    download: "{{ gpufleet_plan.downloads[0] }}"
"""

RETURN = r"""
{}
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads
from ..module_utils.cudnn_files import unpack
from ..module_utils.in_run import RUN_ARGUMENT, in_run
from ..module_utils.installer_files import check_runfile, unpack_repository
from ..module_utils.problems import RefusalError
from ..module_utils.system import sha256_of


def _check_and_unpack(download: dict[str, Any], file: Path, sha256: str) -> None:
    downloads.check_hash(sha256, download["sha256"], download["what"], download["hash_variable"])
    if "folder" not in download:
        check_runfile(file, download["version"], download["variable"])
        return
    folder = Path(download["folder"])
    folder.parent.mkdir(parents=True, exist_ok=True)
    if download["kind"] == "cudnn":
        unpack(str(file), folder, download["version"], download["cuda"], download["sha256"])
    else:
        unpack_repository(file, folder, download["variable"])
    file.unlink()


def main() -> None:
    module = AnsibleModule(argument_spec={**RUN_ARGUMENT, "download": {"type": "dict", "required": True}})
    download = module.params["download"]
    file = Path(download["dest"])
    with in_run(module):
        # A roll fetches ahead, and a bundle's files are there already.
        sha256 = sha256_of(file)
        if "url" in download and sha256 != download["sha256"]:
            # get_url could learn a proxy's password only from its command line.
            sha256 = downloads.download(download["url"], download["variable"], file)
        try:
            _check_and_unpack(download, file, sha256)
        except RefusalError:
            file.unlink()
            raise
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cudnn_unpack
short_description: Check and unpack a cuDNN tarball
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the cudnn role. The destination appears only once the tarball has passed every check.
options:
  src:
    description: The tarball on the host.
    type: path
    required: true
  dest:
    description: The folder to create.
    type: path
    required: true
  sha256:
    description: The hash that the tarball must have.
    type: str
    required: true
  version:
    description: The cuDNN version that it must hold.
    type: str
    required: true
  cuda:
    description: The CUDA major that it must be built for.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Unpack cuDNN
  gpufleet.stack.cudnn_unpack:
    src: /var/cache/gpufleet/cudnn.tar
    dest: /opt/gpufleet/cudnn/9.3.0.75-cuda12
    sha256: "{{ cudnn_sha256 }}"
    version: "9.3"
    cuda: 12
"""

RETURN = r"""
{}
"""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cudnn_files import check_hash, unpack
from ..module_utils.problems import RefusalError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "src": {"type": "path", "required": True},
            "dest": {"type": "path", "required": True},
            "sha256": {"type": "str", "required": True},
            "version": {"type": "str", "required": True},
            "cuda": {"type": "int", "required": True},
        }
    )
    os.umask(0o022)
    params = module.params
    try:
        check_hash(module.sha256(params["src"]), params["sha256"])
        unpack(params["src"], Path(params["dest"]), params["version"], params["cuda"], params["sha256"])
    except RefusalError as refusal:
        module.fail_json(**refusal.result())
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apt_rehearsal
short_description: Work out apt transactions without changing the host
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to M(gpufleet.stack.plan). Adds the sources to a throwaway copy of apt's state and simulates there.
options:
  nvidia:
    description: NVIDIA's repository, as C(url), C(key_url), C(fingerprint) and C(recognised_by).
    type: dict
  distro:
    description: The distribution's C(codename) and the C(components) that it needs.
    type: dict
  requests:
    description: What each role wants, in the order of the roles.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Check that the sources answer
  gpufleet.stack.apt_rehearsal:
    requests: []
"""

RETURN = r"""
transactions:
  description: By role, the C(version), apt-get's C(arguments), C(installs), C(removes) and C(download_bytes).
  returned: success
  type: dict
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import layout
from ..module_utils.apt_rehearsal import Rehearsal
from ..module_utils.apt_scratch import ScratchApt
from ..module_utils.apt_sources import ARGUMENT_SPEC
from ..module_utils.problems import RefusalError


def main() -> None:
    module = AnsibleModule(
        argument_spec={**ARGUMENT_SPEC, "requests": {"type": "list", "elements": "dict", "required": True}},
        supports_check_mode=True,
    )
    os.umask(0o022)
    requests = module.params["requests"]
    # Toolkits share a few packages, which a new one may have to upgrade.
    lifted = [layout.CUDA_HOLD for request in requests if request["role"] == "cuda" and request["packages"]]
    try:
        with TemporaryDirectory(prefix="gpufleet-apt-", dir="/var/tmp") as folder:
            rehearsal = Rehearsal(ScratchApt(Path(folder), module.params, lifted))
            transactions = {request["role"]: rehearsal.add(request) for request in requests}
    except RefusalError as refusal:
        module.fail_json(**refusal.result())
    module.exit_json(changed=False, transactions=transactions)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cudnn_links
short_description: Let compilers find the live cuDNN
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the cudnn role. Links headers and libraries into C(/usr/local), and drops its stale links.
"""

EXAMPLES = r"""
- name: Link cuDNN
  gpufleet.stack.cudnn_links:
"""

RETURN = r"""
{}
"""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import layout
from ..module_utils.cudnn_files import pending_links, update_links


def main() -> None:
    module = AnsibleModule(argument_spec={})
    os.umask(0o022)
    links = pending_links(Path(layout.CUDNN_LINK))
    update_links(links)
    Path(layout.CUDNN_LINK, layout.STAGED).unlink(missing_ok=True)
    module.exit_json(changed=bool(links))


if __name__ == "__main__":
    main()

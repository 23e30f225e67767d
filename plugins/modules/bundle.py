#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: bundle
short_description: Export a host's facts, or collect what it needs into a bundle
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the playbooks C(export) and C(bundle). It changes no host.
options:
  stage:
    description: What to do.
    type: str
    choices: [export, collect]
    required: true
"""

EXAMPLES = r"""
- name: Collect the host's files
  gpufleet.stack.bundle:
    stage: collect
"""

RETURN = r"""
summary:
  description: Where the result is.
  returned: success
  type: str
"""

#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: roll
short_description: Take one step of a host's turn in a roll
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to the playbooks C(upgrade), C(rollback) and C(verify).
options:
  step:
    description:
      - V(open) begins a roll, and V(enlist) gives a host a turn in it.
      - V(start) tells whether the host may have its turn, and V(drain) waits until it is free.
      - V(failed) notes a failure, and tells whether the host goes back.
      - V(judge) tells whether it may return to service, and V(end) returns it.
      - V(settle) fails a host whose turn did not end well.
    type: str
    choices: [open, enlist, start, drain, failed, judge, end, settle]
    required: true
"""

EXAMPLES = r"""
- name: Wait until the host is free
  gpufleet.stack.roll:
    step: drain
"""

RETURN = r"""
{}
"""

#!/usr/bin/python
# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_state
short_description: Note a host's turn in a roll, and ask Slurm on it
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Internal to M(gpufleet.stack.roll).
extends_documentation_fragment: gpufleet.stack.in_run
options:
  record:
    description: What the next run must know, if this one ends before the turn does. An empty one is removed.
    type: dict
  slurm:
    description: What to ask of Slurm.
    type: str
    choices: [find_node, drain, explain, resume]
  arguments:
    description: The node's name, and a reason.
    type: list
    elements: raw
    default: []
"""

EXAMPLES = r"""
- name: Drain the node
  gpufleet.stack.node_state:
    slurm: drain
    arguments: [gpu1, upgrade]
"""

RETURN = r"""
answer:
  description: Slurm's answer.
  returned: success
  type: raw
"""

import json
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import layout, slurm
from ..module_utils.in_run import RUN_ARGUMENT, in_run
from ..module_utils.system import write


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **RUN_ARGUMENT,
            "record": {"type": "dict"},
            "slurm": {"type": "str", "choices": ["find_node", "drain", "explain", "resume"]},
            "arguments": {"type": "list", "elements": "raw", "default": []},
        }
    )
    record, question = module.params["record"], module.params["slurm"]
    with in_run(module):
        if record:
            write(layout.ROLL, json.dumps({"format": layout.FORMAT, **record}, indent=1))
        elif record is not None:
            Path(layout.ROLL).unlink(missing_ok=True)
        answer = getattr(slurm, question)(*module.params["arguments"]) if question else None
    module.exit_json(changed=False, answer=answer)


if __name__ == "__main__":
    main()

# Copyright (c) 2027, the gpufleet.stack developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: require_hosts
short_description: Stop a play that has no hosts
author: The gpufleet.stack developers (!UNKNOWN)
description:
  - Ansible only warns about a missing or empty inventory, and exits 0. A play keyword is the one thing that it
    evaluates even then, so the playbooks use this lookup as the value of C(gather_facts).
"""

EXAMPLES = r"""
- name: Provision
  hosts: all
  gather_facts: "{{ lookup('gpufleet.stack.require_hosts') }}"
"""

RETURN = r"""
_raw:
  description: False.
  type: list
  elements: bool
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[bool]:
        variables = variables or {}
        if not variables.get("ansible_play_hosts_all") and not context.CLIARGS.get("syntax"):
            sources = ", ".join(variables.get("ansible_inventory_sources") or ["none"])
            raise AnsibleError(
                f"No host to work on: the inventory ({sources}) is missing, unreadable or empty, "
                "or --limit matches nothing. "
                "Fix: check the name after -i, and list its hosts with `ansible-inventory -i NAME --graph`."
            )
        return [False]

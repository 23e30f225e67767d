---
- name: Probe the host and plan # noqa: var-naming[no-role-prefix]
  gpufleet.stack.plan:
  register: gpufleet_plan

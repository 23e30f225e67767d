---
- name: Bring the bundle's files, and check them
  vars:
    gpufleet_before_changes: true # noqa: var-naming[no-role-prefix]
  gpufleet.stack.bundle_files:
    files: "{{ gpufleet_plan.bundle }}"
  when: gpufleet_plan.bundle | length > 0

---
- name: Probe the host and plan # noqa: var-naming[no-role-prefix]
  gpufleet.stack.plan:
    roles: [cudnn]
  register: gpufleet_plan

- name: Stage the tarball
  ansible.builtin.include_tasks: stage.yml
  when: gpufleet_plan.pending | length > 0

- name: Apply the plan
  ansible.builtin.include_tasks: apply.yml
  when: gpufleet_plan.pending | length > 0

- name: Judge the host
  gpufleet.stack.plan:
    roles: [cudnn]
    stage: conclude
  when: gpufleet_plan.pending | length > 0

---
- name: Make sure that no job has started meanwhile
  gpufleet.stack.plan:
    roles: "{{ gpufleet_plan.roles }}"
    stage: idle

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: 1800

- name: Look at the host after its reboot
  gpufleet.stack.plan:
    roles: "{{ gpufleet_plan.roles }}"
    stage: confirm
    packages_of: nvidia_driver
  register: nvidia_driver_confirmed

- name: Start what the boot has not started yet
  ansible.builtin.import_tasks: activate.yml

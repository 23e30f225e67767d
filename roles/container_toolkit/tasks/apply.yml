---
- name: Remove the CDI spec of NVIDIA's unit, which the older release lacks
  ansible.builtin.file:
    path: "{{ gpufleet_plan.container_toolkit.drop_spec }}"
    state: absent
  when: gpufleet_plan.container_toolkit.drop_spec is not none

- name: Install the Container Toolkit's packages
  ansible.builtin.include_role:
    name: gpufleet.stack.preflight
    tasks_from: packages
  vars:
    preflight_apt: "{{ gpufleet_plan.container_toolkit.apt }}"
    preflight_purpose: "{{ gpufleet_plan.container_toolkit.todo[0] }}"
  when: gpufleet_plan.container_toolkit.apt is not none

- name: Check that the Container Toolkit is there
  gpufleet.stack.plan:
    roles: "{{ gpufleet_plan.roles }}"
    stage: confirm
    packages_of: container_toolkit
  register: container_toolkit_confirmed

- name: Hold the version, and write what refreshes the CDI spec and the device links
  ansible.builtin.include_role:
    name: gpufleet.stack.preflight
    tasks_from: files
  vars:
    preflight_files: "{{ container_toolkit_confirmed.container_toolkit.files }}"

# Enabling a unit the usual way reloads systemd, which can take the GPUs from running containers.
- name: Refresh them at every boot
  ansible.builtin.file:
    src: "{{ container_toolkit_confirmed.container_toolkit.unit }}"
    dest: "{{ container_toolkit_confirmed.container_toolkit.enable }}"
    state: link
  when: container_toolkit_confirmed.container_toolkit.enable is not none

- name: Merge NVIDIA's settings into the runtimes' configuration
  gpufleet.stack.runtime_config:
    runtimes: "{{ container_toolkit_confirmed.container_toolkit.configure }}"
  when: container_toolkit_confirmed.container_toolkit.configure | length > 0

# NVIDIA's unit fails while a driver is half installed, and may have used up its starts for the next 10 seconds.
- name: Refresh the CDI spec and the device links
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: restarted
  loop: "{{ container_toolkit_confirmed.container_toolkit.refresh }}"
  register: container_toolkit_refreshed
  until: container_toolkit_refreshed is succeeded
  retries: 1
  delay: 11

- name: Restart the runtimes that need it
  ansible.builtin.include_tasks: restart.yml
  loop: "{{ container_toolkit_confirmed.container_toolkit.restart }}"
  loop_control:
    loop_var: container_toolkit_runtime

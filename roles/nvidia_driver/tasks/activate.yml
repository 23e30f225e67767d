---
- name: Stop the services that hold the old module
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
  loop: "{{ nvidia_driver_steps.running_services }}"
  when: nvidia_driver_steps.activation == 'reload'

# A display server or a monitor may hold it too. Then only a reboot helps.
- name: Unload the old module
  ansible.builtin.command:
    argv: "{{ ['rmmod'] + nvidia_driver_steps.unload }}"
  register: nvidia_driver_unloaded
  changed_when: nvidia_driver_unloaded.rc == 0
  failed_when: false
  when: nvidia_driver_steps.activation == 'reload'

- name: Load the module or reboot
  vars:
    nvidia_driver_needs_reboot: "{{ nvidia_driver_steps.activation == 'reboot' or nvidia_driver_unloaded.rc | default(0) != 0 }}"
  block:
    - name: Load the module
      ansible.builtin.command:
        argv: "{{ ['modprobe', '--all'] + nvidia_driver_steps.load }}"
      changed_when: true
      when: nvidia_driver_steps.activation is not none and not nvidia_driver_needs_reboot

    - name: Enable the persistence daemon and, with NVSwitches, Fabric Manager
      ansible.builtin.systemd_service:
        name: "{{ item.name }}"
        enabled: true
        state: "{{ item.state if item.state and not nvidia_driver_needs_reboot else omit }}"
        daemon_reload: "{{ item.reload }}"
      loop: "{{ nvidia_driver_steps.services }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Reboot into the driver
      when: nvidia_driver_needs_reboot and nvidia_driver_steps.allow_reboot
      block:
        - name: Make sure that no job has started meanwhile
          gpufleet.stack.plan:
            roles: "{{ gpufleet_plan.roles }}"
            stage: idle

        - name: Reboot
          ansible.builtin.reboot:
            reboot_timeout: 1800

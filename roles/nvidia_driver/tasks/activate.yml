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

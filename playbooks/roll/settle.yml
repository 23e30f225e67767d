---
- name: End the roll
  hosts: all
  gather_facts: false
  become: true
  strategy: linear
  vars:
    gpufleet_reported: true
  tasks:
    - name: Fail a host whose turn did not end well
      gpufleet.stack.roll:
        step: settle
      when: gpufleet_enlisted is defined or gpufleet_playbook == 'rollback'

    - name: Hold the hosts against each other
      ansible.builtin.import_tasks: ../tasks/compare.yml

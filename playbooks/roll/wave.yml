---
- name: "Take turns: {{ gpufleet_wave | default }}"
  hosts: "{{ lookup('gpufleet.stack.roll_wave').hosts }}"
  serial: "{{ lookup('gpufleet.stack.roll_wave').batch }}"
  # A host returns to service without waiting for the jobs on the others of its batch.
  strategy: free # noqa: run-once[play]
  gather_facts: false
  become: true
  vars:
    gpufleet_reported: true
    gpufleet_in_turn: true
  tasks:
    - name: Have the host's turn
      ansible.builtin.import_role:
        name: gpufleet.stack.preflight
        tasks_from: turn

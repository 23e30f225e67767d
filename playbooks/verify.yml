---
- name: Verify the GPU hosts
  hosts: all
  gather_facts: "{{ lookup('gpufleet.stack.require_hosts') }}"
  become: true
  vars:
    gpufleet_reported: true
  roles:
    - gpufleet.stack.verify

---
- name: Collect all that the hosts need into one folder, and change no host
  hosts: all
  gather_facts: "{{ lookup('gpufleet.stack.require_hosts') }}"
  become: true
  tasks:
    - name: Plan for the host, and collect its files on the controller
      gpufleet.stack.bundle:
        stage: collect
      register: gpufleet_bundled

    - name: Say where that is # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ gpufleet_bundled.summary }}"
      run_once: true

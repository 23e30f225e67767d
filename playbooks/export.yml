---
- name: Export the facts that a bundle is made from, and change no host
  hosts: all
  gather_facts: "{{ lookup('gpufleet.stack.require_hosts') }}"
  become: true
  tasks:
    - name: Write the host's facts on the controller
      gpufleet.stack.bundle:
        stage: export
      register: gpufleet_bundled

    - name: Say where that is # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ gpufleet_bundled.summary }}"
      run_once: true

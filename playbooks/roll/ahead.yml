---
- name: Plan for every host, and fetch what it needs while its jobs run
  hosts: all
  gather_facts: "{{ lookup('gpufleet.stack.require_hosts') }}"
  become: true
  strategy: linear
  vars:
    gpufleet_reported: true
    gpufleet_ahead_of_turns: true
  tasks:
    - name: Begin the roll # noqa: run-once[task]
      gpufleet.stack.roll:
        step: open
      run_once: true

    - name: Probe the host and plan
      gpufleet.stack.plan:
        roles: "{{ ['verify'] if gpufleet_playbook == 'verify' else omit }}"
        reverify: "{{ gpufleet_playbook == 'verify' }}"
      register: gpufleet_plan

    - name: Prepare the host's turn, or check a host that needs none
      ansible.builtin.include_role:
        name: gpufleet.stack.preflight
        tasks_from: "{{ 'prefetch' if gpufleet_plan.turn else 'apply' }}"
      when: gpufleet_plan.turn is not none or gpufleet_plan.pending | length > 0

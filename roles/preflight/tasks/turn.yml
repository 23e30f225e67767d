---
- name: Drain the host and change it
  block:
    - name: Ask whether the roll goes on
      gpufleet.stack.roll:
        step: start
      register: preflight_turn

    - name: Go on
      when: preflight_turn.changes
      block:
        - name: Run the site's own drain
          ansible.builtin.include_tasks: "{{ preflight_turn.hooks.gpu_drain_tasks }}"
          when: "'gpu_drain_tasks' in preflight_turn.hooks"

        - name: Drain the host if the change needs that, and wait until it is free
          gpufleet.stack.roll:
            step: drain

        - name: Change the host and verify it
          ansible.builtin.include_tasks: turn_change.yml
  rescue:
    - name: Note the failure
      gpufleet.stack.roll:
        step: failed
      register: preflight_failed

    - name: Go back
      when: preflight_failed.goes_back
      block:
        - name: Return to the earlier stack and verify it
          ansible.builtin.include_tasks: turn_change.yml
      rescue:
        - name: Note that this has failed too
          gpufleet.stack.roll:
            step: failed

- name: End the host's turn
  when: preflight_turn.goes | default(true)
  block:
    - name: Prepare its return to service
      block:
        - name: Ask whether it may return
          gpufleet.stack.roll:
            step: judge
          register: preflight_judged

        - name: Run the site's own tasks for that
          ansible.builtin.include_tasks: "{{ preflight_judged.resume_tasks }}"
          when: preflight_judged.resume_tasks is not none
      rescue:
        - name: Note that it cannot return
          gpufleet.stack.roll:
            step: failed

    - name: Return it to service, if it may
      gpufleet.stack.roll:
        step: end

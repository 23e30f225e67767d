---
- name: Build each new environment, and switch to none
  ansible.builtin.include_tasks: beside.yml
  loop: "{{ gpufleet_plan.tensorflow.environments | selectattr('is_new') }}"
  loop_control:
    loop_var: tensorflow_planned
    label: "{{ tensorflow_planned.name }}"

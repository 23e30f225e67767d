---
- name: Build a new environment beside the live one
  ansible.builtin.include_tasks: build.yml
  when: tensorflow_planned.build is not none

- name: Tie the environment to its CUDA libraries
  ansible.builtin.copy:
    src: gpufleet_cuda.py
    dest: "{{ tensorflow_planned.site_packages }}/gpufleet_cuda.py"
    mode: "0644"

- name: Let every start of its Python see to that
  ansible.builtin.copy:
    content: "{{ tensorflow_planned.start_up }}"
    dest: "{{ tensorflow_planned.site_packages }}/gpufleet_cuda.pth"
    mode: "0644"

- name: Record what the environment is made of
  ansible.builtin.copy:
    content: "{{ tensorflow_planned.manifest | to_nice_json }}\n"
    dest: "{{ tensorflow_planned.path }}/gpufleet.json"
    mode: "0644"

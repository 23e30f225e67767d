---
- name: Make the environment ready
  ansible.builtin.import_tasks: beside.yml

- name: Try the environment before it goes live
  block:
    - name: Check that TensorFlow and its libraries load
      ansible.builtin.command:
        argv:
          - sh
          - -c
          # Every user must be able to read the bytecode that this leaves.
          - umask 022; exec "$0" -I -c "import gpufleet_cuda; gpufleet_cuda.load(); import tensorflow"
          - "{{ tensorflow_planned.path }}/bin/python"
        expand_argument_vars: false
      environment:
        CUDA_VISIBLE_DEVICES: ""
      register: tensorflow_import
      changed_when: false
  always:
    - name: Discard a new build that does not load
      ansible.builtin.file:
        path: "{{ tensorflow_planned.path }}"
        state: absent
      when: tensorflow_planned.is_new and tensorflow_import is failed

- name: Note that it has passed
  ansible.builtin.file:
    path: "{{ tensorflow_planned.path }}/gpufleet.staged"
    state: absent

- name: Switch to the environment
  ansible.builtin.file:
    src: "{{ tensorflow_planned.path }}"
    dest: "{{ tensorflow_planned.link }}"
    state: link

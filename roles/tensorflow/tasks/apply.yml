---
- name: Install the packages that the build needs
  ansible.builtin.include_role:
    name: gpufleet.stack.preflight
    tasks_from: packages
  vars:
    preflight_apt: "{{ gpufleet_plan.tensorflow.apt }}"
    preflight_purpose: "build environments"
  when: gpufleet_plan.tensorflow.apt is not none

- name: Build a new environment beside the live one
  ansible.builtin.include_tasks: build.yml
  vars:
    tensorflow_path: "{{ gpufleet_plan.tensorflow.path }}"
    tensorflow_build: "{{ gpufleet_plan.tensorflow.build }}"
  when: gpufleet_plan.tensorflow.build is not none

- name: Tie the environment to its CUDA libraries
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ gpufleet_plan.tensorflow.site_packages }}/{{ item }}"
    mode: "0644"
  loop: [gpufleet_cuda.py, gpufleet_cuda.pth]

- name: Record what the environment is made of
  ansible.builtin.copy:
    content: "{{ gpufleet_plan.tensorflow.manifest | to_nice_json }}\n"
    dest: "{{ gpufleet_plan.tensorflow.path }}/gpufleet.json"
    mode: "0644"

- name: Try the environment before it goes live
  block:
    - name: Check that TensorFlow and its libraries load
      ansible.builtin.command:
        argv: ["{{ gpufleet_plan.tensorflow.path }}/bin/python", -I, -c, "import gpufleet_cuda; gpufleet_cuda.load(); import tensorflow"]
      environment:
        CUDA_VISIBLE_DEVICES: ""
      register: tensorflow_import
      changed_when: false
  always:
    - name: Discard a new build that does not load
      ansible.builtin.file:
        path: "{{ gpufleet_plan.tensorflow.path }}"
        state: absent
      when: gpufleet_plan.tensorflow.build is not none and tensorflow_import is failed

- name: Switch to the environment
  ansible.builtin.file:
    src: "{{ gpufleet_plan.tensorflow.path }}"
    dest: "{{ gpufleet_plan.tensorflow.link }}"
    state: link

---
- name: Keep /usr/local/cuda where it is
  gpufleet.stack.run_installers:
    commands: "{{ gpufleet_plan.cuda.keep }}"
    role: cuda
  when: gpufleet_plan.cuda.keep | length > 0

- name: Install the toolkit's packages
  ansible.builtin.include_role:
    name: gpufleet.stack.preflight
    tasks_from: packages
  vars:
    preflight_apt: "{{ gpufleet_plan.cuda.apt }}"
    preflight_purpose: "{{ gpufleet_plan.cuda.todo[0] }}"
  when: gpufleet_plan.cuda.apt is not none

- name: Install the toolkit from its runfile
  ansible.builtin.include_tasks: runfile.yml
  when: gpufleet_plan.cuda.runfiles | length > 0

- name: See to the checks' compiler
  ansible.builtin.import_tasks: check_compiler.yml

- name: Check that the toolkit is there
  gpufleet.stack.plan:
    roles: "{{ gpufleet_plan.roles }}"
    stage: confirm
    packages_of: cuda
  register: cuda_confirmed

# nvcc searches this folder first, and nothing else does.
- name: Give nvcc a host compiler that it accepts
  ansible.builtin.file:
    src: /usr/bin/{{ item }}-{{ cuda_confirmed.cuda.link_gcc }}
    dest: "{{ cuda_confirmed.cuda.root }}/nvvm/bin/{{ item }}"
    state: link
  loop: [gcc, g++]
  when: cuda_confirmed.cuda.link_gcc is not none

- name: Hold the version, and put the toolkit on everybody's paths
  ansible.builtin.include_role:
    name: gpufleet.stack.preflight
    tasks_from: files
  vars:
    preflight_files: "{{ cuda_confirmed.cuda.files }}"

- name: Point /usr/local/cuda at the toolkit
  gpufleet.stack.run_installers:
    commands: "{{ cuda_confirmed.cuda.select }}"
    role: cuda
  when: cuda_confirmed.cuda.select | length > 0

- name: Refresh the loader's cache
  ansible.builtin.command: ldconfig
  changed_when: true

---
- name: Switch to the unpacked cuDNN
  ansible.builtin.file:
    src: "{{ gpufleet_plan.cudnn.folder }}"
    dest: "{{ gpufleet_plan.cudnn.link }}"
    state: link

- name: Let compilers find it
  gpufleet.stack.cudnn_links:

- name: Let the loader find it
  ansible.builtin.include_role:
    name: gpufleet.stack.preflight
    tasks_from: files
  vars:
    preflight_files: "{{ gpufleet_plan.cudnn.files }}"

- name: Refresh the loader's cache
  ansible.builtin.command: ldconfig
  changed_when: true

---
- name: Provision the GPU hosts
  ansible.builtin.import_playbook: playbooks/site.yml

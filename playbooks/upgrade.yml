---
- name: Plan and fetch
  ansible.builtin.import_playbook: roll/ahead.yml
  vars: {gpufleet_playbook: upgrade}

- name: Take a canary of each kind
  ansible.builtin.import_playbook: roll/wave.yml
  vars: {gpufleet_playbook: upgrade, gpufleet_wave: canaries}

- name: Take another where that one was busy
  ansible.builtin.import_playbook: roll/wave.yml
  vars: {gpufleet_playbook: upgrade, gpufleet_wave: canaries again}

- name: Take a third
  ansible.builtin.import_playbook: roll/wave.yml
  vars: {gpufleet_playbook: upgrade, gpufleet_wave: canaries at last}

- name: Take the other hosts in batches
  ansible.builtin.import_playbook: roll/wave.yml
  vars: {gpufleet_playbook: upgrade, gpufleet_wave: batches}

- name: Judge the hosts
  ansible.builtin.import_playbook: roll/settle.yml
  vars: {gpufleet_playbook: upgrade}

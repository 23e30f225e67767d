---
- name: Verify the hosts that need no drain
  ansible.builtin.import_playbook: roll/ahead.yml
  vars: {gpufleet_playbook: verify}

- name: Drain and verify the others in batches
  ansible.builtin.import_playbook: roll/wave.yml
  vars: {gpufleet_playbook: verify, gpufleet_wave: batches}

- name: Judge the hosts
  ansible.builtin.import_playbook: roll/settle.yml
  vars: {gpufleet_playbook: verify}

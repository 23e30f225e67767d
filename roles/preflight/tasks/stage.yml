---
- name: Stage what comes from a bundle
  ansible.builtin.import_tasks: bundle.yml

- name: Finish what dpkg left undone
  when: gpufleet_plan.repair
  block:
    - name: Let dpkg and apt finish
      gpufleet.stack.apt_transaction:
        state: repaired
        spare_services: "{{ gpufleet_plan.spare_services }}"
        patience: "{{ gpufleet_plan.patience }}"

    - name: Plan again with dpkg at rest
      ansible.builtin.include_tasks: replan.yml

- name: Let the host check HTTPS certificates
  when: gpufleet_plan.prerequisites is not none
  block:
    - name: Install the certificates
      ansible.builtin.include_tasks: packages.yml
      vars:
        preflight_apt: "{{ gpufleet_plan.prerequisites }}"
        preflight_purpose: check HTTPS certificates

    - name: Plan again with the certificates
      ansible.builtin.include_tasks: replan.yml

- name: Mend apt's sources, and bring the tools for signing
  ansible.builtin.include_tasks: packages.yml
  vars:
    preflight_apt: "{{ gpufleet_plan.preflight.apt }}"
    preflight_purpose: sign the module
  when: gpufleet_plan.preflight.apt is not none

- name: Give DKMS a key
  ansible.builtin.include_tasks: signing.yml
  when: gpufleet_plan.signing is not none

- name: Fetch and check every file
  ansible.builtin.include_tasks: download.yml
  loop: "{{ gpufleet_plan.downloads }}"
  loop_control:
    loop_var: preflight_download
    label: "{{ preflight_download.what }}"

- name: Plan again with the local repository
  ansible.builtin.include_tasks: replan.yml
  when: gpufleet_plan.deferred

- name: Keep the way back
  vars:
    gpufleet_before_changes: true # noqa: var-naming[no-role-prefix]
  gpufleet.stack.way_back:
    stack: "{{ gpufleet_plan.way_back.stack }}"
    touched: "{{ gpufleet_plan.way_back.touched }}"
  when: gpufleet_plan.way_back is not none

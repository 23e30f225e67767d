---
- name: Create the scenario's hosts
  hosts: localhost
  gather_facts: false
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Call the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, create, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
      environment:
        PYTHONPATH: "{{ playbook_dir }}/..:{{ playbook_dir }}/../../collections"
      changed_when: true

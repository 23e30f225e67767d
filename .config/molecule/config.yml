---
# Shared by all scenarios. molecule/lab/scenarios.py holds their hosts and pins.
# Molecule's prerun would install the collection over this checkout, which deletes it.
prerun: false
ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/collections
      display_skipped_hosts: false
      host_key_checking: true
    connection:
      pipelining: true
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/${MOLECULE_SCENARIO_NAME}/gpu_hosts
  playbooks:
    create: ../lab/create.yml
    converge: ../../site.yml
    destroy: ../lab/destroy.yml
verifier:
  name: testinfra
  options:
    ansible-inventory: ${MOLECULE_PROJECT_DIRECTORY}/.lab/${MOLECULE_SCENARIO_NAME}/gpu_hosts
    durations: "5"
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]

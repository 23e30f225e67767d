---
# Rolling changes to a fleet that is in service, with real Slurm.
verifier:
  options:
    numprocesses: "2"
    dist: loadgroup
scenario:
  test_sequence: [create, verify, destroy]

---
argument_specs:
  main:
    short_description: Proves that every GPU computes
    options:
      verify_user:
        description: >-
          The user who runs the checks.
        type: str
        default: nobody
      verify_timeout:
        description: >-
          Seconds that one check may take. A first run may have to compile PTX.
        type: int
        default: 900
      verify_expected_gpus:
        description: >-
          The number of GPUs that the host must have. It catches one that has left the PCI bus.
        type: int
      verify_busy_gpus:
        description: >-
          Run the checks although a job uses a GPU. They take GPU memory that the job may need.
        type: bool
        default: false

---
argument_specs:
  main:
    short_description: Installs a CUDA toolkit and holds its version
    options:
      cuda_version:
        description: >-
          A series such as `"12.5"`, or a release such as `"12.5.1"`.
        type: str
      cuda_source:
        description: >-
          NVIDIA's repository, or the distribution's `nvidia-cuda-toolkit`. `auto` also accepts a toolkit that was
          installed by hand.
        type: str
        choices: [auto, nvidia, distro]
        default: auto

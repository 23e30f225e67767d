---
# Stand-in GPUs and repositories, with real apt, dpkg and DKMS.
ansible:
  env: {}

---
gpu:
  hosts:
    gpu[01:04].example.com:

---
# Debian's real driver and toolkit, the real cuDNN, and real TensorFlow in a venv and under conda.
ansible:
  env: {}

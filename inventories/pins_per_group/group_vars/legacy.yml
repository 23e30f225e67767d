---
# CUDA 11.2 and cuDNN 8.1 come from conda-forge. Unquoted, 2.10 would be the number 2.1.
tensorflow_version: "2.10"
tensorflow_env_manager: conda
tensorflow_cuda: conda

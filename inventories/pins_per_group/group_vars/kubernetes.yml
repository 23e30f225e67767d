---
# Containers bring their own CUDA.
gpu_stack: driver
nvidia_driver_version: "580"

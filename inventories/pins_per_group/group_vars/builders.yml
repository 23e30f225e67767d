---
# A driver and a toolkit, on hosts that may have no GPU.
gpu_stack: cuda
gpu_required: false
cuda_version: "12.9"

---
# Every part is pinned.
nvidia_driver_version: "580"
cuda_version: "12.5.1"
cudnn_version: "9.3"
tensorflow_version: "2.19.1"
tensorflow_python_version: "3.12"
tensorflow_extra_packages:
  - keras==3.5.0

---
- name: Try the new module before the old driver goes
  when: nvidia_driver_planned.try_for | length > 0 and nvidia_driver_planned.apt is not none
  block:
    - name: Build the packages' module in a scratch folder
      gpufleet.stack.apt_transaction:
        state: tried
        transaction: "{{ nvidia_driver_planned.apt }}"
        kernels: "{{ nvidia_driver_planned.try_for }}"
        spare_services: "{{ gpufleet_plan.spare_services }}"
        patience: "{{ gpufleet_plan.patience }}"

    # Over an earlier runfile, NVIDIA's installer does the same by itself.
    - name: Build the runfile's module in a scratch folder
      gpufleet.stack.kernel_module:
        runfile: "{{ nvidia_driver_planned.runfile.file }}"
        flavour: "{{ nvidia_driver_planned.flavour }}"
        kernel: "{{ nvidia_driver_planned.try_for | last }}"
      when: nvidia_driver_planned.runfile is not none and nvidia_driver_planned.migrates

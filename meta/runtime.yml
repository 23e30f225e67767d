---
requires_ansible: ">=2.22.0"
plugin_routing:
  modules:
    apt_sources:
      action_plugin: gpufleet.stack.in_run
    apt_transaction:
      action_plugin: gpufleet.stack.in_run
    driver_reload:
      action_plugin: gpufleet.stack.in_run
    gpu_checks:
      action_plugin: gpufleet.stack.in_run
    host_claim:
      action_plugin: gpufleet.stack.in_run
    kernel_module:
      action_plugin: gpufleet.stack.in_run
    old_versions:
      action_plugin: gpufleet.stack.in_run
    run_installers:
      action_plugin: gpufleet.stack.in_run
    signing_key:
      action_plugin: gpufleet.stack.in_run
    stage_download:
      action_plugin: gpufleet.stack.in_run
    way_back:
      action_plugin: gpufleet.stack.in_run

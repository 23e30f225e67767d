---
- name: Bring a compiler for the checks
  gpufleet.stack.run_installers:
    folder: "{{ gpufleet_plan.cuda.check_compiler.folder }}"
    commands: "{{ gpufleet_plan.cuda.check_compiler.commands }}"
  when: gpufleet_plan.cuda.check_compiler is not none

---
- name: Build the environment
  environment: "{{ tensorflow_build.environment }}"
  vars:
    tensorflow_uv: "{{ tensorflow_build.uv.folder }}/bin/uv"
  block:
    - name: Create the folders
      ansible.builtin.file:
        path: "{{ item | dirname }}"
        state: directory
        mode: "0755"
      loop: ["{{ tensorflow_path }}", "{{ gpufleet_plan.tensorflow.link }}", "{{ tensorflow_build.uv.folder }}"]

    - name: Install the build tools
      ansible.builtin.import_tasks: tools.yml

    - name: Clear away a build that broke off
      ansible.builtin.file:
        path: "{{ tensorflow_path }}"
        state: absent

    - name: Announce the build
      ansible.builtin.debug:
        msg: >-
          Downloading about {{ (tensorflow_build.megabytes * 1000000) | filesizeformat }}, less what the host has cached,
          to {{ gpufleet_plan.tensorflow.todo[0] }}.

    - name: Install the conda packages
      ansible.builtin.command:
        argv: "{{ tensorflow_build.conda_command }}"
      changed_when: true
      when: tensorflow_build.conda_command is not none

    - name: Create the venv
      ansible.builtin.command:
        argv: ["{{ tensorflow_uv }}", venv, --allow-existing, --no-project, --python, "{{ tensorflow_build.venv_python }}", "{{ tensorflow_path }}"]
      changed_when: true
      when: tensorflow_build.venv_python is not none

    # uv checks a download's hash only if a requirements file names it.
    - name: Choose the wheels and note their hashes
      ansible.builtin.command:
        argv: ["{{ tensorflow_uv }}", pip, compile, --quiet, --generate-hashes, --python, bin/python, --output-file, requirements.txt, "-"]
        stdin: "{{ tensorflow_build.requirements | join('\n') }}"
        chdir: "{{ tensorflow_path }}"
      changed_when: true

    - name: Install TensorFlow and the extra packages
      ansible.builtin.command:
        argv: ["{{ tensorflow_uv }}", pip, install, --quiet, --require-hashes, --python, bin/python, --requirements, requirements.txt]
        chdir: "{{ tensorflow_path }}"
      changed_when: true

    - name: Let every user read the environment, whatever root's umask
      ansible.builtin.file:
        path: "{{ tensorflow_path }}"
        state: directory
        recurse: true
        follow: false
        mode: go+rX,go-w

---
- name: Install uv
  when: tensorflow_build.uv.missing
  block:
    - name: Pin uv by its hash
      ansible.builtin.copy:
        content: "{{ tensorflow_build.uv.requirement }}\n"
        dest: "{{ tensorflow_build.uv.folder }}.txt"
        mode: "0644"

    - name: Download uv (18 MB)
      ansible.builtin.pip:
        requirements: "{{ tensorflow_build.uv.folder }}.txt"
        virtualenv: "{{ tensorflow_build.uv.folder }}"
        virtualenv_command: /usr/bin/python3 -m venv

- name: Install micromamba
  when: tensorflow_build.micromamba is not none
  block:
    - name: Create micromamba's folder
      ansible.builtin.file:
        path: "{{ tensorflow_build.micromamba.folder }}"
        state: directory
        mode: "0755"

    - name: Download micromamba (7 MB)
      ansible.builtin.get_url:
        url: "{{ tensorflow_build.micromamba.url }}"
        dest: "{{ tensorflow_build.micromamba.folder }}.tar.bz2"
        checksum: sha256:{{ tensorflow_build.micromamba.sha256 }}
        mode: "0644"
        timeout: 60

    - name: Unpack micromamba
      ansible.builtin.unarchive:
        src: "{{ tensorflow_build.micromamba.folder }}.tar.bz2"
        dest: "{{ tensorflow_build.micromamba.folder }}"
        remote_src: true
        include: [bin/micromamba]

---
- name: Fetch a file and check it
  vars:
    gpufleet_before_changes: true # noqa: var-naming[no-role-prefix]
  block:
    - name: Announce the file
      ansible.builtin.debug:
        msg: >-
          Fetching {{ preflight_download.what }} ({{ preflight_download.bytes | default(0, true) | filesizeformat }})
          from {{ preflight_download.url | default(preflight_download.file) | default('the bundle') | split('?') | first }}.

    - name: Create the folder for downloads
      ansible.builtin.file:
        path: "{{ preflight_download.dest | dirname }}"
        state: directory
        mode: "0755"
      when: preflight_download.file is defined

    - name: Copy the file from the controller
      ansible.builtin.copy:
        src: "{{ preflight_download.file }}"
        dest: "{{ preflight_download.dest }}"
        mode: "0644"
      when: preflight_download.file is defined

    - name: Download the file, check it, and unpack it beside what is live
      gpufleet.stack.stage_download:
        download: "{{ preflight_download }}"

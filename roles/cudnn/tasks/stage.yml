---
- name: Fetch and unpack the tarball beside the live cuDNN
  when: gpufleet_plan.cudnn.fetch is not none
  vars:
    cudnn_fetch: "{{ gpufleet_plan.cudnn.fetch }}"
    gpufleet_before_changes: true # noqa: var-naming[no-role-prefix]
  block:
    - name: Create the folders
      ansible.builtin.file:
        path: "{{ item | dirname }}"
        state: directory
        mode: "0755"
      loop: ["{{ cudnn_fetch.tarball }}", "{{ gpufleet_plan.cudnn.folder }}"]

    - name: Ask for the size of the download
      ansible.builtin.uri:
        url: "{{ cudnn_fetch.url }}"
        method: HEAD
      register: cudnn_head
      failed_when: false
      when: cudnn_fetch.url is defined

    - name: Announce the tarball
      ansible.builtin.debug:
        msg: >-
          Fetching cuDNN {{ cudnn_fetch.version }}
          ({{ cudnn_fetch.bytes | default(cudnn_head.content_length) | default(0) | filesizeformat }})
          from {{ cudnn_fetch.url | default(cudnn_fetch.file) }}.

    - name: Download the tarball
      ansible.builtin.get_url:
        url: "{{ cudnn_fetch.url }}"
        dest: "{{ cudnn_fetch.tarball }}"
        tmp_dest: "{{ cudnn_fetch.tarball | dirname }}"
        force: true
        mode: "0644"
        timeout: 60
      register: cudnn_download
      until: cudnn_download is succeeded or cudnn_download.status_code | default(0) in [401, 403, 404]
      retries: 2
      when: cudnn_fetch.url is defined

    - name: Copy the tarball from the controller
      ansible.builtin.copy:
        src: "{{ cudnn_fetch.file }}"
        dest: "{{ cudnn_fetch.tarball }}"
        mode: "0644"
      when: cudnn_fetch.file is defined

    - name: Check the tarball and unpack it
      gpufleet.stack.cudnn_unpack:
        src: "{{ cudnn_fetch.tarball }}"
        dest: "{{ gpufleet_plan.cudnn.folder }}"
        sha256: "{{ cudnn_fetch.sha256 }}"
        version: "{{ cudnn_fetch.version }}"
        cuda: "{{ cudnn_fetch.cuda }}"
  always:
    - name: Remove the tarball
      ansible.builtin.file:
        path: "{{ cudnn_fetch.tarball }}"
        state: absent

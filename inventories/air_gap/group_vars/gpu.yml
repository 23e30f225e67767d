---
# docs/bundle.md has the steps.
tensorflow_version: "2.19"
gpu_facts_dir: facts
gpu_bundle: bundle
# Where the hosts fetch its files. Without this line, the controller copies them.
gpu_bundle_url: http://files.example.org/bundle
gpu_roll_batch: 25%

---
# The demo's real stack, on hosts with no route to any repository. It is not part of `make test`.
scenario:
  test_sequence: [create, verify, destroy]

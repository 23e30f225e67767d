---
# By compute capability.
#   pci:         ranges of device IDs
#   native_from: the first CUDA that compiles for it
#   cuda, cudnn, driver, tensorflow: the first and last release that works on it; null is open-ended
#   modules:     the only flavour of kernel module that drives it
"1.0": {name: Tesla, pci: [0000-06bf, 06e0-0dbf, 10c0-10df], native_from: "1.0", cuda: [null, "6.5"], driver: [null, "340"]}
"2.0":
  name: Fermi
  pci: [06c0-06df, 0dc0-0e3f, 0f00-0f1f, 1040-109f, 1140-1140, 1200-127f]
  native_from: "3.0"
  cuda: [null, "8.0"]
  cudnn: [null, "1"]
  driver: [null, "390"]
  modules: proprietary
"3.0": &kepler
  name: Kepler
  pci: [0fc0-0fff, 1180-11ff]
  native_from: "6.0"
  cuda: [null, "10.2"]
  cudnn: [null, "8.7"]
  driver: [null, "470"]
  modules: proprietary
"3.5": {<<: *kepler, pci: [1001-102c, 102e-103f, 1280-12bf], cuda: [null, "11.8"]}
"3.7": {<<: *kepler, pci: [102d-102d], cuda: [null, "11.8"]}
"5.0": &maxwell
  name: Maxwell
  pci: [1340-139f, 13b0-13bd, 174d-179f]
  native_from: "6.5"
  cuda: [null, "12.9"]
  cudnn: [null, "9.10"]
  driver: [null, "580"]
  modules: proprietary
"5.2": {<<: *maxwell, pci: [13c0-143f, 1613-167f, 17c0-17ff]}
"6.0": {<<: *maxwell, name: Pascal, pci: [15c0-15ff, 1725-172f], native_from: "8.0", driver: ["367", "580"]}
"6.1": {<<: *maxwell, name: Pascal, pci: [1b00-1d7f], native_from: "8.0", driver: ["367", "580"]}
"7.0": {<<: *maxwell, name: Volta, pci: [1d80-1dff], native_from: "9.0", cuda: ["9.0", "12.9"], driver: ["384", "580"]}
"7.5": {name: Turing, pci: [1e00-1fff, 2180-21ff], native_from: "10.0", cuda: ["9.0", null], driver: ["410", null]}
"8.0": &ampere {name: Ampere, pci: [2080-20ff], native_from: "11.0", cuda: ["11.0", null], cudnn: ["8.0", null], driver: ["450", null]}
"8.6": {<<: *ampere, pci: [2200-223f, 2400-25ff], native_from: "11.1", driver: ["455", null]}
"8.9": {<<: *ampere, name: Ada, pci: [2680-28ff], native_from: "11.8", driver: ["520", null]}
"9.0":
  name: Hopper
  pci: [2300-23ff]
  native_from: "11.8"
  cuda: ["11.8", null]
  cudnn: ["8.6", null]
  driver: ["520", null]
  # Grace Hopper
  open_only_ids: ["2342", "2348"]
"10.0": &blackwell
  name: Blackwell
  pci: [2900-29ff]
  native_from: "12.8"
  cuda: ["12.8", null]
  cudnn: ["9.7", null]
  driver: ["570", null]
  modules: open
"10.3": {<<: *blackwell, pci: [3180-323f], native_from: "12.9", cuda: ["12.9", null], driver: ["580", null]}
"10.7": {<<: *blackwell, name: Rubin, pci: [3000-30ff], native_from: "13.4", cuda: ["13.4", null], driver: ["615", null]}
# Earlier TensorFlow releases list these GPUs and then fail to compute on them.
"12.0": {<<: *blackwell, pci: [2b80-2dff, 2f00-2f7f], tensorflow: ["2.22", null]}
"12.1":
  <<: *blackwell
  pci: [2e00-2e7f]
  native_from: "12.9"
  cuda: ["12.9", null]
  driver: ["580", null]
  tensorflow: ["2.22", null]

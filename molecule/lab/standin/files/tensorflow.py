"""The part of TensorFlow's graph API that check_tensorflow.py uses."""

import os
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

FAULTS = Path("/etc/standin/faults")
compat = SimpleNamespace(v1=sys.modules[__name__])
errors = SimpleNamespace(InvalidArgumentError=type("InvalidArgumentError", (Exception,), {}))
RunOptions = RunMetadata = SimpleNamespace
_devices = ["/device:CPU:0"]


class Graph:
    as_default = nullcontext


class ConfigProto(SimpleNamespace):
    gpu_options = SimpleNamespace()


@contextmanager
def device(name):
    _devices.append(name)
    yield
    _devices.pop()


def placeholder(dtype, shape):
    return object()


def matmul(left, right, name):
    def run(feed):
        return [
            [sum(a * b for a, b in zip(row, column, strict=True)) for column in zip(*right, strict=True)]
            for row in feed[left]
        ]

    return SimpleNamespace(name=name, device=_devices[-1], run=run)


def _conv2d(image, kernel, strides, padding, name):
    def at(pixels, y, x):
        total = sum(pixels[y + j][x + i][0] * kernel[j][i][0][0] for j in (0, 1) for i in (0, 1))
        return [total + (FAULTS / "wrong-convolution").exists()]

    return SimpleNamespace(
        name=name, device=_devices[-1], run=lambda feed: [[[at(feed[image][0], y, x) for x in (0, 1)] for y in (0, 1)]]
    )


nn = SimpleNamespace(conv2d=_conv2d)


class Session(nullcontext):
    def __init__(self, config):
        super().__init__(self)
        self.config = config

    def list_devices(self):
        return [SimpleNamespace(name=_devices[0])]

    def run(self, nodes, feed, options, trace):
        has_gpu = os.environ.get("CUDA_VISIBLE_DEVICES") and not (FAULTS / "tensorflow-sees-no-gpu").exists()
        if not has_gpu and not self.config.allow_soft_placement:
            raise errors.InvalidArgumentError("Cannot assign a device for operation product")
        for node in nodes if not has_gpu or (FAULTS / "tensorflow-on-cpu").exists() else []:
            node.device = "/device:CPU:0"
        trace.partition_graphs = [SimpleNamespace(node=nodes)]
        return [SimpleNamespace(tolist=node.run(feed).copy) for node in nodes]

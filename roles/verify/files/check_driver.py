"""Runs a kernel on the one visible GPU through the driver alone, for hosts with no toolkit. Prints JSON."""

import ctypes
import json
import sys

THREADS = 256
# out[i] = i * i + 1
PTX = b"""
.version 6.0
.target sm_30
.address_size 64
.visible .entry squares(.param .u64 out)
{
    .reg .u32 %i, %value;
    .reg .u64 %address, %offset;
    ld.param.u64 %address, [out];
    cvta.to.global.u64 %address, %address;
    mov.u32 %i, %tid.x;
    mad.lo.u32 %value, %i, %i, 1;
    mul.wide.u32 %offset, %i, 4;
    add.u64 %address, %address, %offset;
    st.global.u32 [%address], %value;
    ret;
}
"""


def squares() -> "list[int]":
    driver = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        code = getattr(driver, function)(*arguments)
        if code:
            raise OSError(f"{function} returned CUDA error {code}")

    device, memory = ctypes.c_int(), ctypes.c_uint64()
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    values = (ctypes.c_uint32 * THREADS)()
    size = ctypes.c_size_t(ctypes.sizeof(values))
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), PTX)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"squares")
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    call("cuMemcpyHtoD_v2", memory, values, size)
    call(
        "cuLaunchKernel", kernel, 1, 1, 1, THREADS, 1, 1, 0, None, (ctypes.c_void_p * 1)(ctypes.addressof(memory)), None
    )
    call("cuMemcpyDtoH_v2", values, memory, size)
    return list(values)


def main() -> int:
    try:
        passed = squares() == [i * i + 1 for i in range(THREADS)]
        detail = f"a kernel computed {'the right' if passed else 'wrong'} values"
    except OSError as error:
        passed, detail = False, str(error)
    print(json.dumps({"result": "PASS" if passed else "FAIL", "detail": detail}))
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())

// The part of the driver API that check_driver.py uses.
#include "faults.h"

int cuInit(unsigned flags) { return hasGpu() ? 0 : 100; }
int cuDeviceGet(int *device, int ordinal) { return *device = 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuModuleLoadData(void **module, const char *ptx) { return strstr(ptx, ".entry squares") ? 0 : 218; }
int cuModuleGetFunction(void **kernel, void *module, const char *name) { return strcmp(name, "squares") ? 500 : 0; }
int cuMemAlloc_v2(void **memory, size_t bytes) { return !(*memory = malloc(bytes)); }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return !memcpy(to, from, bytes); }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) { return !memcpy(to, from, bytes); }

int cuLaunchKernel(void *kernel, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes, void *stream, unsigned ***parameters, void **extra) {
    for (unsigned i = hasFault("kernel"); i < blockX; ++i) (*parameters[0])[i] = i * i + 1;
    return 0;
}

// Describes each visible GPU, and checks that a kernel computes on it.
#include <vector>

#include "common.h"

const int BLOCKS = 64, THREADS = 256;

__global__ void squares(unsigned *out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = i * i + 1;
}

static bool kernelComputes() {
    std::vector<unsigned> values(BLOCKS * THREADS);
    const size_t bytes = values.size() * sizeof(unsigned);
    unsigned *onDevice = NULL;
    CHECK(cudaMalloc(reinterpret_cast<void **>(&onDevice), bytes));
    CHECK(cudaMemset(onDevice, 0, bytes));
    squares<<<BLOCKS, THREADS>>>(onDevice);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&values[0], onDevice, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(onDevice));
    for (unsigned i = 0; i < values.size(); ++i) {
        if (values[i] != i * i + 1) return false;
    }
    return true;
}

static std::string dotted(int version) {
    char text[32];
    std::snprintf(text, sizeof text, "%d.%d", version / 1000, version % 1000 / 10);
    return text;
}

static std::string describe(int device, const std::string &driver, const std::string &runtime) {
    cudaDeviceProp gpu;
    CHECK(cudaGetDeviceProperties(&gpu, device));
    // CUDA 13 dropped the clock rates from cudaDeviceProp.
    int clockKhz = 0, memoryClockKhz = 0;
    CHECK(cudaDeviceGetAttribute(&clockKhz, cudaDevAttrClockRate, device));
    CHECK(cudaDeviceGetAttribute(&memoryClockKhz, cudaDevAttrMemoryClockRate, device));
    const unsigned long long bytes = gpu.totalGlobalMem;
    SAY("\nDevice %d: \"%s\"\n", device, gpu.name);
    SAY("  CUDA Driver Version / Runtime Version          %s / %s\n", driver.c_str(), runtime.c_str());
    SAY("  CUDA Capability Major/Minor version number:    %d.%d\n", gpu.major, gpu.minor);
    SAY("  Total amount of global memory:                 %llu MBytes (%llu bytes)\n", bytes >> 20, bytes);
    SAY("  (%03d) Multiprocessors\n", gpu.multiProcessorCount);
    SAY("  GPU Max Clock rate:                            %d MHz (%.2f GHz)\n", clockKhz / 1000, clockKhz / 1e6);
    SAY("  Memory Clock rate:                             %d Mhz\n", memoryClockKhz / 1000);
    SAY("  Memory Bus Width:                              %d-bit\n", gpu.memoryBusWidth);
    SAY("  L2 Cache Size:                                 %d bytes\n", gpu.l2CacheSize);
    SAY("  Warp size:                                     %d\n", gpu.warpSize);
    SAY("  Maximum number of threads per block:           %d\n", gpu.maxThreadsPerBlock);
    SAY("  Device has ECC support:                        %s\n", gpu.ECCEnabled ? "Enabled" : "Disabled");
    SAY("  Device PCI Domain ID / Bus ID / location ID:   %d / %d / %d\n", gpu.pciDomainID, gpu.pciBusID, gpu.pciDeviceID);
    char fields[160];
    std::snprintf(fields, sizeof fields, ", \"capability\": \"%d.%d\", \"memory_bytes\": %llu, \"address\": \"%04x:%02x:%02x.0\"}",
                  gpu.major, gpu.minor, bytes, gpu.pciDomainID, gpu.pciBusID, gpu.pciDeviceID);
    return "{\"name\": " + jsonString(gpu.name) + fields;
}

int main(int argc, char **argv) {
    readArguments(argc, argv);
    SAY("%s Starting...\n\n CUDA Device Query (Runtime API)\n\n", argv[0]);
    const int count = countDevices();
    int driver = 0, runtime = 0;
    CHECK(cudaDriverGetVersion(&driver));
    CHECK(cudaRuntimeGetVersion(&runtime));
    SAY("Detected %d CUDA Capable device(s)\n", count);
    std::string devices;
    for (int device = 0; device < count; ++device) {
        CHECK(cudaSetDevice(device));
        devices += (device ? ", " : "") + describe(device, dotted(driver), dotted(runtime));
        if (!kernelComputes()) finish(false, "A kernel computed wrong values");
        CHECK(cudaDeviceReset());
    }
    SAY("\ndeviceQuery, CUDA Driver = CUDART, CUDA Driver Version = %s, CUDA Runtime Version = %s, NumDevs = %d\n",
        dotted(driver).c_str(), dotted(runtime).c_str(), count);
    finish(true, "a kernel computed the right values",
           ", \"runtime\": " + jsonString(dotted(runtime)) + ", \"devices\": [" + devices + "]");
}

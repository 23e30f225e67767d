// Times copies to, from and within each visible GPU, and checks the bytes that arrive.
#include "common.h"

const size_t BYTES = 32000000;
const int COPIES = 20;

static double gigabytesPerSecond(const char *title, void *to, const void *from, cudaMemcpyKind kind) {
    cudaEvent_t start, stop;
    float milliseconds = 0;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    // An idle link runs slowly, so the first copy is not timed.
    CHECK(cudaMemcpy(to, from, BYTES, kind));
    CHECK(cudaEventRecord(start, 0));
    for (int copy = 0; copy < COPIES; ++copy) CHECK(cudaMemcpyAsync(to, from, BYTES, kind, 0));
    CHECK(cudaEventRecord(stop, 0));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    // As in NVIDIA's program, a copy within the GPU counts both its read and its write.
    const double rate = (kind == cudaMemcpyDeviceToDevice ? 2.0 : 1.0) * BYTES * COPIES / 1e6 / milliseconds;
    SAY(" %s Bandwidth, 1 Device(s)\n PINNED Memory Transfers\n", title);
    SAY("   Transfer Size (Bytes)\tBandwidth(GB/s)\n   %lu\t\t\t%.1f\n\n", static_cast<unsigned long>(BYTES), rate);
    return rate;
}

static std::string measure(int device) {
    cudaDeviceProp gpu;
    CHECK(cudaSetDevice(device));
    CHECK(cudaGetDeviceProperties(&gpu, device));
    SAY(" Device %d: %s\n Quick Mode\n\n", device, gpu.name);
    void *sent, *received, *first, *second;
    CHECK(cudaMallocHost(&sent, BYTES));
    CHECK(cudaMallocHost(&received, BYTES));
    CHECK(cudaMalloc(&first, BYTES));
    CHECK(cudaMalloc(&second, BYTES));
    for (unsigned i = 0; i < BYTES / sizeof(unsigned); ++i) static_cast<unsigned *>(sent)[i] = i * 2654435761u + 1;
    std::memset(received, 0, BYTES);
    CHECK(cudaMemset(first, 0, BYTES));
    CHECK(cudaMemset(second, 0, BYTES));

    const double up = gigabytesPerSecond("Host to Device", first, sent, cudaMemcpyHostToDevice);
    const double down = gigabytesPerSecond("Device to Host", received, first, cudaMemcpyDeviceToHost);
    if (std::memcmp(sent, received, BYTES) != 0) finish(false, "The bytes changed on their way to the GPU and back");
    const double within = gigabytesPerSecond("Device to Device", second, first, cudaMemcpyDeviceToDevice);
    CHECK(cudaMemcpy(received, second, BYTES, cudaMemcpyDeviceToHost));
    if (std::memcmp(sent, received, BYTES) != 0) finish(false, "The bytes changed in a copy within the GPU");

    CHECK(cudaFreeHost(sent));
    CHECK(cudaFreeHost(received));
    CHECK(cudaFree(first));
    CHECK(cudaFree(second));
    CHECK(cudaDeviceReset());
    char fields[160];
    std::snprintf(fields, sizeof fields, ", \"host_to_device\": %.1f, \"device_to_host\": %.1f, \"device_to_device\": %.1f}",
                  up, down, within);
    return "{\"name\": " + jsonString(gpu.name) + fields;
}

int main(int argc, char **argv) {
    readArguments(argc, argv);
    SAY("[CUDA Bandwidth Test] - Starting...\nRunning on...\n\n");
    const int count = countDevices();
    std::string devices;
    for (int device = 0; device < count; ++device) devices += (device ? ", " : "") + measure(device);
    finish(true, "the copied bytes are intact", ", \"unit\": \"GB/s\", \"devices\": [" + devices + "]");
}

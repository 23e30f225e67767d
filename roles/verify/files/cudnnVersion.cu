// Tells which cuDNN `nvcc -lcudnn` gives a program. It needs no GPU.
#include <cudnn.h>

#include "common.h"

int main() {
    json = true;
    char version[32], detail[160];
    std::snprintf(version, sizeof version, "%d.%d.%d", CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL);
    const unsigned long loaded = cudnnGetVersion();
    if (loaded != CUDNN_VERSION) {
        std::snprintf(detail, sizeof detail, "nvcc finds the headers of cuDNN %s, but the loader finds library %lu", version, loaded);
        finish(false, detail);
    }
    finish(true, std::string("nvcc finds cuDNN ") + version, ", \"version\": " + jsonString(version));
}

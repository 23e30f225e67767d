// A fault is planted as a file in /etc/standin/faults, and strikes the GPU whose UUID begins with the file's text.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The text may also be the release of a driver, which then strikes every GPU while it is loaded.
static inline int isLoaded(const char *release) {
    char loaded[64] = "";
    FILE *file = fopen("/sys/module/nvidia/version", "r");
    if (!file) return 0;
    const int isRead = fscanf(file, "%63s", loaded) == 1;
    fclose(file);
    return isRead && strcmp(loaded, release) == 0;
}

static inline int hasFault(const char *name) {
    char path[128], uuid[64] = "";
    snprintf(path, sizeof path, "/etc/standin/faults/%s", name);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    const int named = fscanf(file, "%63s", uuid) == 1;
    fclose(file);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return !named || isLoaded(uuid) || (visible && strncmp(visible, uuid, strlen(uuid)) == 0);
}

static inline int visibleGpus(void) {
    int count = 1;
    for (const char *at = getenv("CUDA_VISIBLE_DEVICES"); at && *at; ++at) count += *at == ',';
    return count;
}

static inline int hasGpu(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    FILE *module = fopen("/sys/module/nvidia/version", "r");
    if (module) fclose(module);
    return module && !(visible && !*visible);
}

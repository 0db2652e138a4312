/* The declarations follow NVIDIA's reference for NVML. Each call returns 0 for success. */
#include "h5tools/record/gpus.h"

#include "h5tools/record/process.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LIBRARY "libnvidia-ml.so.1"
#define MOST_PROCESSES 1024U
#define UNKNOWN_BYTES UINT64_MAX

struct nvml_process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

struct nvml_sample {
    unsigned pid;
    unsigned long long time;
    unsigned percent, memory_percent, encoder_percent, decoder_percent;
};

struct gpus {
    void *library;
    int (*start)(void);
    int (*stop)(void);
    int (*count_devices)(unsigned *count);
    int (*get_device)(unsigned index, void **device);
    int (*list_processes)(void *device, unsigned *count, struct nvml_process *processes);
    int (*list_samples)(void *device, struct nvml_sample *samples, unsigned *count,
                        unsigned long long since);
    unsigned count;
    unsigned long long last_look; /* Microseconds since 1970. */
    struct nvml_process processes[MOST_PROCESSES];
    struct nvml_sample samples[MOST_PROCESSES];
};

static bool find(const struct gpus *gpus, const char *name, void *function)
{
    void *const symbol = dlsym(gpus->library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol;
}

struct gpus *gpus_open(void)
{
    struct gpus *const gpus = calloc(1, sizeof *gpus);
    if (gpus && (gpus->library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL)) &&
        find(gpus, "nvmlInit_v2", (void *)&gpus->start) &&
        find(gpus, "nvmlShutdown", (void *)&gpus->stop) &&
        find(gpus, "nvmlDeviceGetCount_v2", (void *)&gpus->count_devices) &&
        find(gpus, "nvmlDeviceGetHandleByIndex_v2", (void *)&gpus->get_device) &&
        find(gpus, "nvmlDeviceGetComputeRunningProcesses_v3", (void *)&gpus->list_processes) &&
        find(gpus, "nvmlDeviceGetProcessUtilization", (void *)&gpus->list_samples) &&
        gpus->start() == 0) {
        gpus->last_look = (unsigned long long)microseconds_on(CLOCK_REALTIME);
        if (gpus->count_devices(&gpus->count) == 0 && gpus->count > 0)
            return gpus;
        gpus->stop();
    }
    free(gpus);
    return NULL;
}

void gpus_close(struct gpus *gpus)
{
    if (gpus)
        gpus->stop();
    free(gpus);
}

/* A process can have several samples. */
static double mean_percent(const struct nvml_sample *samples, unsigned count, unsigned pid)
{
    double sum = 0, found = 0;
    for (unsigned i = 0; i < count; i++)
        if (samples[i].pid == pid) {
            sum += samples[i].percent;
            found++;
        }
    return found > 0 ? sum / found : 0;
}

void gpus_look(struct gpus *gpus, gpu_visitor *visit, void *context)
{
    const unsigned long long since = gpus->last_look;
    gpus->last_look = (unsigned long long)microseconds_on(CLOCK_REALTIME);
    for (unsigned index = 0; index < gpus->count; index++) {
        void *device;
        unsigned processes = MOST_PROCESSES, samples = MOST_PROCESSES;
        if (gpus->get_device(index, &device) != 0 ||
            gpus->list_processes(device, &processes, gpus->processes) != 0 || processes == 0)
            continue;
        /* It fails if the GPU was idle, and on a MIG device. */
        if (gpus->list_samples(device, gpus->samples, &samples, since) != 0)
            samples = 0;
        for (const struct nvml_process *process = gpus->processes;
             process < gpus->processes + processes; process++)
            visit(context, (pid_t)process->pid,
                  process->bytes == UNKNOWN_BYTES ? 0 : process->bytes,
                  mean_percent(gpus->samples, samples, process->pid));
    }
}

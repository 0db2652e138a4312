/* Stands in for NVIDIA's library: two GPUs, each used by a stranger and by the process in ./pid. */
#include <stdio.h>
#include <stdlib.h>

struct process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

struct sample {
    unsigned pid;
    unsigned long long time;
    unsigned percent, memory_percent, encoder_percent, decoder_percent;
};

int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device);
int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, struct process *all);
int nvmlDeviceGetProcessUtilization(void *device, struct sample *all, unsigned *count,
                                    unsigned long long since);

static unsigned user(void)
{
    char text[16] = "";
    FILE *const file = fopen("pid", "r");
    const char *const line = file ? fgets(text, sizeof text, file) : NULL;
    if (file)
        fclose(file);
    return line ? (unsigned)strtoul(line, NULL, 10) : 1;
}

int nvmlInit_v2(void)
{
    if (getenv("STAND_IN_CRASHES"))
        abort();
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 2;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    static int devices[2];
    *device = &devices[index];
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, struct process *all)
{
    (void)device;
    all[0] = (struct process){.pid = 1, .bytes = 7ULL << 30};
    all[1] = (struct process){.pid = user(), .bytes = 1ULL << 30};
    *count = 2;
    return 0;
}

int nvmlDeviceGetProcessUtilization(void *device, struct sample *all, unsigned *count,
                                    unsigned long long since)
{
    (void)device;
    all[0] = (struct sample){.pid = user(), .time = since + 1, .percent = 70};
    all[1] = (struct sample){.pid = 1, .time = since + 1, .percent = 5};
    all[2] = (struct sample){.pid = user(), .time = since + 2, .percent = 80};
    *count = 3;
    return 0;
}

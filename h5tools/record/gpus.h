/* What processes use of NVIDIA's GPUs, through its management library if the machine has that. */
#ifndef H5TOOLS_RECORD_GPUS_H
#define H5TOOLS_RECORD_GPUS_H

#include <stdint.h>
#include <sys/types.h>

struct gpus;

/* NULL if there is no library, or no GPU. */
struct gpus *gpus_open(void);
/* Accepts NULL. */
void gpus_close(struct gpus *gpus);

/* One process on one GPU. `percent` is its mean since the last look. */
typedef void gpu_visitor(void *context, pid_t pid, uint64_t bytes, double percent);
void gpus_look(struct gpus *gpus, gpu_visitor *visit, void *context);

#endif

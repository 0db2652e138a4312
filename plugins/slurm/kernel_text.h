/* Reading the small text files of /proc and /sys. */
#ifndef PLUGINS_SLURM_KERNEL_TEXT_H
#define PLUGINS_SLURM_KERNEL_TEXT_H

#include <stdbool.h>
#include <stdint.h>

struct kernel_text {
    char text[8192];
};

/* Reads the file that the format names. On failure the text is empty. */
__attribute__((format(printf, 2, 3))) bool kernel_text_read(struct kernel_text *file,
                                                            const char *format, ...);
/* The number after `key`, which starts a line and includes its separator. 0 if there is none. */
int64_t kernel_text_number(const struct kernel_text *file, const char *key);

#endif

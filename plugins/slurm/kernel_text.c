#include "plugins/slurm/kernel_text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool kernel_text_read(struct kernel_text *file, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = descriptor < 0 ? -1 : read(descriptor, file->text, sizeof file->text - 1);
    if (descriptor >= 0)
        close(descriptor);
    file->text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

int64_t kernel_text_number(const struct kernel_text *file, const char *key)
{
    for (const char *found = file->text; (found = strstr(found, key)); found++)
        if (found == file->text || found[-1] == '\n')
            return strtoll(found + strlen(key), NULL, 10);
    return 0;
}

/* The syntax of slurm.conf. */
#include "h5tools/slurm/configuration.h"
#include "test/fuzz/fuzz_lines.h"

static bool check_setting(void *context, const char *key, const char *value, struct error *error)
{
    (void)context;
    (void)error;
    require(!strpbrk(key, " \t=\r\n") && (value ? !strpbrk(value, "\r\n") : *key != '\0'));
    return true;
}

static void check_settings(struct line_reader *lines)
{
    struct error error = {0};
    require(configuration_read_stream(lines->stream, "/nonexistent/x.conf", check_setting, NULL,
                                      &error) ||
            error.message[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* With no slash, an Include cannot reach a real file. */
    if (size > 0 && memchr(data, '/', size))
        return 0;
    setenv("SLURM_CONF", "/nonexistent/slurm.conf", 1);
    check_as_lines(check_settings, data, size);
    return 0;
}

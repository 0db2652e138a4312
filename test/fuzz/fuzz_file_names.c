/* Each line is the name of a file in a profile folder. */
#include "h5tools/base/memory.h"
#include "h5tools/slurm/names.h"
#include "test/fuzz/fuzz_lines.h"

#include <inttypes.h>

/* A name that is spelled again from its parts must split into the same parts. */
static void check_node_step_name(const char *path)
{
    struct node_step_name name, again;
    if (!node_step_name_parse(path, &name))
        return;
    require(name.node_length > 0 && name.node[name.node_length] == '.');
    struct error error;
    char *const spelled = format_text(&error, "%" PRIu32 "_%s_%.*s.h5", name.job, name.step.text,
                                      (int)name.node_length, name.node);
    require(spelled && node_step_name_parse(spelled, &again));
    require(again.job == name.job && strcmp(again.step.text, name.step.text) == 0 &&
            again.node_length == name.node_length &&
            memcmp(again.node, name.node, name.node_length) == 0);
    free(spelled);
}

static void check_names(struct line_reader *lines)
{
    struct error error;
    for (const char *path; (path = line_reader_next(lines, &error));) {
        check_node_step_name(path);
        uint32_t job = 0, again = 0;
        if (job_file_name_parse(path, &job))
            require(job_file_name_parse(job_file_name(job).text, &again) && again == job);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_names, data, size);
    return 0;
}

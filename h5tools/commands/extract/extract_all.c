#include "h5tools/commands/extract/extract_all.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/output.h"

#include <string.h>

static bool open_output(const struct job *job, const char *model, const char *series,
                        struct output *output, struct error *error)
{
    const char *const name = basename(model), *const dot = strrchr(name, '.');
    const char *const extension = dot && dot > name ? dot : name + strlen(name);
    char *const path =
        format_text(error, "%.*s_%s%s", (int)(extension - model), model, series, extension);
    const bool opened = path && job_open_output(job, path, output, error);
    free(path);
    return opened;
}

static bool list_series(struct job *job, struct name_list *series, struct error *error)
{
    if (!job_list_series(job, series, error))
        return false;
    if (series->count == 0)
        job_explain_absence(job, "series", error);
    return series->count > 0;
}

bool extract_all_series(struct job *job, const struct extract_options *options,
                        void (*announce)(void *context, const char *path), void *context,
                        struct error *error)
{
    if (!output_is_file(options->output))
        return fail(error, "%s is not a regular file, so it can take only one series; give -s",
                    options->output);
    struct name_list series = {0};
    struct output *const outputs =
        list_series(job, &series, error) ? allocate(series.count, sizeof *outputs, error) : NULL;
    bool done = outputs != NULL;
    for (size_t i = 0; done && i < series.count; i++) {
        struct extract_options one = *options;
        one.series = series.names[i];
        done = open_output(job, options->output, one.series, &outputs[i], error);
        if (done)
            announce(context, outputs[i].name);
        done = done && extract_write(job, &one, &outputs[i], error) &&
               output_check(&outputs[i], error);
    }
    for (size_t i = 0; outputs && i < series.count; i++)
        done = output_finish(&outputs[i], done, error);
    free(outputs);
    name_list_free(&series);
    return done;
}

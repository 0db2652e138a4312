#include "h5tools/analysis/darshan.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/parse.h"

#include <math.h>
#include <string.h>

#define FIRST_KEY "darshan log version"
#define MIB (1024.0 * 1024.0)
#define LARGEST_NUMBER 0x1p63
/* A log's start and end are whole seconds, so its run may have been this much longer. */
#define CLOCK_RESOLUTION 1.0

static const char *const counted_modules[] = {"POSIX", "STDIO", "DFS"};
#define MODULE_COUNT COUNT_OF(counted_modules)

/* Numbers are NaN until their line is read. */
struct module {
    bool is_announced, is_incomplete;
    double bytes, rate, files;
    double read_only_bytes, write_only_bytes, read_write_bytes;
};

struct parser {
    bool is_in_log;
    double job, uid, start, end, processes;
    struct module modules[MODULE_COUNT];
    struct module *module; /* NULL inside one that is not counted. */
};

bool darshan_text_recognize(const char *start, size_t size)
{
    static const char plain[] = "# " FIRST_KEY;
    /* UTF-16 is recognized so that it can be refused by name, and not passed over. */
    static const char wide[] = "d\0a\0r\0s\0h\0a\0n\0 \0l\0o\0g";
    return memmem(start, size, plain, sizeof plain - 1) ||
           memmem(start, size, wide, sizeof wide - 1);
}

bool darshan_binary_recognize(const char *start, size_t size)
{
    /* Eight bytes of version come first, and then this number. */
    const int64_t magic = 6567223;
    return size >= 2 * sizeof magic && memcmp(start + sizeof magic, &magic, sizeof magic) == 0;
}

static void start_log(struct parser *parser)
{
    *parser = (struct parser){
        .is_in_log = true, .job = NAN, .uid = NAN, .start = NAN, .end = NAN, .processes = NAN};
    for (size_t i = 0; i < MODULE_COUNT; i++)
        parser->modules[i] = (struct module){false, false, NAN, NAN, NAN, NAN, NAN, NAN};
}

static void add_io(struct darshan_io *sum, const struct darshan_io *io)
{
    sum->bytes += io->bytes;
    sum->read_bytes += io->read_bytes;
    sum->write_bytes += io->write_bytes;
    sum->timed_bytes += io->timed_bytes;
    sum->seconds += io->seconds;
    sum->files += io->files;
    sum->is_incomplete |= io->is_incomplete;
}

static struct darshan_io module_io(const struct module *module)
{
    const bool is_split = module->read_write_bytes == 0 &&
                          module->read_only_bytes + module->write_only_bytes == module->bytes;
    const double seconds = module->bytes / (module->rate * MIB);
    const bool is_timed = seconds < LARGEST_NUMBER;
    return (struct darshan_io){
        .bytes = module->bytes,
        .read_bytes = is_split ? module->read_only_bytes : (double)NAN,
        .write_bytes = is_split ? module->write_only_bytes : (double)NAN,
        .timed_bytes = is_timed ? module->bytes : 0,
        .seconds = is_timed ? seconds : 0,
        .files = module->files,
        .is_incomplete = module->is_incomplete,
    };
}

static bool finish_log(const struct parser *parser, struct darshan_log *log, struct error *error)
{
    const char *const missing = isnan(parser->job)         ? "jobid"
                                : isnan(parser->start)     ? "start_time"
                                : isnan(parser->end)       ? "end_time"
                                : isnan(parser->processes) ? "nprocs"
                                                           : NULL;
    if (missing)
        return fail(error, "the Darshan log has no %s line", missing);
    if (parser->job > UINT32_MAX)
        return fail(error, "jobid %.0f is too large", parser->job);
    if (parser->end < parser->start)
        return fail(error, "end_time comes before start_time");
    *log = (struct darshan_log){
        .job = (uint32_t)parser->job,
        .uid = parser->uid <= UINT32_MAX ? (int64_t)parser->uid : -1,
        .start = parser->start,
        .end = parser->end,
        .processes = parser->processes,
    };
    for (size_t i = 0; i < MODULE_COUNT; i++) {
        const struct module *const module = &parser->modules[i];
        if (!module->is_announced)
            continue;
        if (isnan(module->bytes + module->rate + module->files))
            return fail(error,
                        "the %s module's totals are missing: the text is cut short, or is not "
                        "from '" DARSHAN_COMMAND "'; without the last option, the parser stops at "
                        "the log of a job with many files",
                        counted_modules[i]);
        const struct darshan_io io = module_io(module);
        add_io(&log->io, &io);
    }
    return true;
}

/* Takes the next word of `*text`. */
static bool take_number(char **text, double *number, struct error *error)
{
    *text += strspn(*text, " \t");
    const char *const word = *text;
    *text += strcspn(*text, " \t");
    if (**text)
        *(*text)++ = '\0';
    if (!parse_number(word, number, error))
        return false;
    return (*number >= 0 && *number < LARGEST_NUMBER) || fail(error, "'%s' is out of range", word);
}

static bool take_rate(char *value, double *rate, struct error *error)
{
    /* A module that took no time has its rate printed as inf or nan by some releases. */
    if (strstr(value, "inf") || strstr(value, "nan")) {
        *rate = 0;
        return true;
    }
    return take_number(&value, rate, error);
}

static bool read_module_line(struct module *module, const char *key, char *value,
                             struct error *error)
{
    if (strcmp(key, "total_bytes") == 0)
        return take_number(&value, &module->bytes, error);
    if (strcmp(key, "agg_perf_by_slowest") == 0)
        return take_rate(value, &module->rate, error);
    if (strcmp(key, "total") == 0)
        return take_number(&value, &module->files, error);
    double *const bytes = strcmp(key, "read_only") == 0    ? &module->read_only_bytes
                          : strcmp(key, "write_only") == 0 ? &module->write_only_bytes
                          : strcmp(key, "read_write") == 0 ? &module->read_write_bytes
                                                           : NULL;
    double files;
    return !bytes || (take_number(&value, &files, error) && take_number(&value, bytes, error));
}

/* The header lists each module as "NAME module", and its section starts "NAME module data". */
static void read_module_name(struct parser *parser, const char *key, const char *suffix)
{
    struct module *named = NULL;
    for (size_t i = 0; i < MODULE_COUNT; i++)
        if (key + strlen(counted_modules[i]) == suffix &&
            strncmp(key, counted_modules[i], strlen(counted_modules[i])) == 0)
            named = &parser->modules[i];
    if (named)
        named->is_announced = true;
    if (strcmp(suffix, " module data") == 0)
        parser->module = named;
}

static bool read_line(struct parser *parser, const char *key, char *value, struct error *error)
{
    const char *const suffix = strstr(key, " module");
    if (suffix && (strcmp(suffix, " module") == 0 || strcmp(suffix, " module data") == 0)) {
        read_module_name(parser, key, suffix);
        return true;
    }
    double *const number = strcmp(key, "jobid") == 0        ? &parser->job
                           : strcmp(key, "uid") == 0        ? &parser->uid
                           : strcmp(key, "start_time") == 0 ? &parser->start
                           : strcmp(key, "end_time") == 0   ? &parser->end
                           : strcmp(key, "nprocs") == 0     ? &parser->processes
                                                            : NULL;
    if (number)
        return take_number(&value, number, error);
    return !parser->module || read_module_line(parser->module, key, value, error);
}

/*
 * A module that ran out of memory for records gets "*WARNING*: The POSIX module contains incomplete
 * data!", or without --show-incomplete the same as an *ERROR*, after which the parser stops.
 */
static bool read_incompleteness(struct parser *parser, const char *line, struct error *error)
{
    static const char phrase[] = " module contains incomplete data";
    if (!strstr(line, phrase))
        return true;
    if (strstr(line, "*ERROR*"))
        return fail(error, "darshan-parser stopped at an incomplete log, as of a job with many "
                           "files; run '" DARSHAN_COMMAND "'");
    for (size_t i = 0; i < MODULE_COUNT; i++) {
        char sentence[sizeof phrase + 16];
        snprintf(sentence, sizeof sentence, " %s%s", counted_modules[i], phrase);
        parser->modules[i].is_incomplete |= strstr(line, sentence) != NULL;
    }
    return true;
}

/* Splits "# key: value". Any other line gives NULL. */
static const char *split_line(char *line, char **value)
{
    line = trim_space(line);
    if (*line != '#')
        return NULL;
    *value = line + strcspn(line, ":");
    if (**value)
        *(*value)++ = '\0';
    return trim_space(line + 1);
}

static bool emit_log(const struct parser *parser, const char *name, darshan_log_visitor *visit,
                     void *context, struct error *error)
{
    struct darshan_log log;
    if (!finish_log(parser, &log, error))
        return fail_within(error, "%s", name);
    return visit(context, &log, error);
}

bool darshan_read(FILE *stream, const char *name, darshan_log_visitor *visit, void *context,
                  struct error *error)
{
    struct line_reader lines = {.stream = stream, .name = name};
    struct parser parser = {0};
    for (char *line; (line = line_reader_next(&lines, error));) {
        if (!read_incompleteness(&parser, plain_spaces(without_colours(line)), error))
            return fail_within(error, "%s", name);
        char *value;
        const char *const key = split_line(line, &value);
        if (!key)
            continue;
        if (strcmp(key, FIRST_KEY) == 0) {
            if (parser.is_in_log && !emit_log(&parser, name, visit, context, error))
                return false;
            start_log(&parser);
        } else if (parser.is_in_log && !read_line(&parser, key, value, error)) {
            return fail_within(error, "%s:%zu: %s", name, lines.number, key);
        }
    }
    if (lines.failed)
        return false;
    if (!parser.is_in_log)
        return fail(error, "%s: not the text of darshan-parser", name);
    return emit_log(&parser, name, visit, context, error);
}

void darshan_job_add(struct darshan_job *job, const struct darshan_log *log)
{
    const double run_seconds = log->end - log->start;
    const double io_seconds = fmin(log->io.seconds, run_seconds);
    job->run_seconds += run_seconds;
    job->io_seconds += io_seconds;
    job->process_seconds += run_seconds * log->processes;
    job->io_process_seconds += io_seconds * log->processes;
    job->processes = fmax(job->processes, log->processes);
    job->io_exceeds_run |= log->io.seconds > run_seconds + CLOCK_RESOLUTION;
    add_io(&job->io, &log->io);
}

double darshan_io_fraction(const struct darshan_job *job)
{
    if (job->run_seconds <= 0 || job->io.timed_bytes <= job->io.bytes / 2)
        return NAN;
    return job->io_seconds / job->run_seconds;
}

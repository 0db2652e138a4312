#include "h5tools/base/output.h"

#include "h5tools/base/mandate.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/permissions.h"
#include "h5tools/base/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const int ending_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXCPU};

/* A signal handler can reach nothing but globals. */
static struct output *volatile unfinished;
static volatile pid_t unfinished_owner;

static void remove_unfinished(int signal_number)
{
    if (getpid() == unfinished_owner)
        for (const struct output *output = unfinished; output; output = output->next)
            unlink(output->temporary);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

void output_watch(struct output *output)
{
    output->next = unfinished_owner == getpid() ? unfinished : NULL;
    unfinished = output;
    unfinished_owner = getpid();
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        /* A signal that is ignored, as under nohup, or handled elsewhere stays so. */
        struct sigaction current;
        if (sigaction(ending_signals[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
            sigaction(ending_signals[i], &(struct sigaction){.sa_handler = remove_unfinished},
                      NULL);
    }
    /* Makes a file size limit an error from write(). */
    signal(SIGXFSZ, SIG_IGN);
}

static void stop_watching(const struct output *output)
{
    for (struct output *volatile *link = &unfinished; *link; link = &(*link)->next)
        if (*link == output) {
            *link = output->next;
            return;
        }
}

bool output_spares_input(const char *path, const char *input, struct error *error)
{
    struct stat written, read;
    const bool exists = path && strcmp(path, "-") != 0 ? stat(path, &written) == 0
                                                       : fstat(STDOUT_FILENO, &written) == 0;
    if (exists && S_ISREG(written.st_mode) && stat(input, &read) == 0 &&
        written.st_dev == read.st_dev && written.st_ino == read.st_ino)
        return fail(error, "%s: is an input, so it cannot be the output", input);
    return true;
}

/* These name an open descriptor, even where a regular file lies behind it. */
static bool names_descriptor(const char *path)
{
    static const char *const prefixes[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/",
                                           "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool is_special(const char *path)
{
    struct stat status;
    return names_descriptor(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool output_is_file(const char *path)
{
    return path && strcmp(path, "-") != 0 && !is_special(path);
}

bool output_admits_link(const char *path, bool *is_link, struct error *error)
{
    struct stat status;
    *is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    return !*is_link || !mandate_is_needed(&(struct mandate){.user = status.st_uid}) ||
           fail(error, "cannot write %s: it is another user's symbolic link", path);
}

char *output_target(const char *path, bool follows_links, struct error *error)
{
    bool is_link = false;
    if (follows_links && !output_admits_link(path, &is_link, error))
        return NULL;
    char *const target = is_link ? realpath(path, NULL) : NULL;
    return target ? target : copy_text(path, error);
}

static int folder_length(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* `old` is a descriptor of the file to be replaced, or negative. */
static bool create_like(struct output *output, int old, struct error *error)
{
    uint64_t tag;
    if (getrandom(&tag, sizeof tag, 0) < 0)
        return fail_errno(error, "cannot write %s", output->name);
    output->temporary = format_text(error, "%.*s.h5prof-%016jx.tmp", folder_length(output->target),
                                    output->target, (uintmax_t)tag);
    if (!output->temporary)
        return false;
    output_watch(output);
    const int descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                old >= 0 ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (descriptor < 0 || !(output->stream = fdopen(descriptor, "w")))
        return fail_errno(error, "cannot write %s", output->name);
    /* Some file systems have no permissions to set. */
    if (old >= 0)
        (void)permissions_copy(old, descriptor);
    return true;
}

static bool create_temporary(struct output *output, struct error *error)
{
    const int old = open(output->target, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (old < 0 && errno != ENOENT)
        return fail_errno(error, "cannot write %s", output->name);
    const bool created = create_like(output, old, error);
    if (old >= 0)
        close(old);
    return created;
}

static bool is_hdf5(const char *path)
{
    static const char signature[] = "\211HDF\r\n\032\n";
    char start[sizeof signature] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool was_read = read(file, start, sizeof start - 1) > 0;
    close(file);
    return was_read && strcmp(start, signature) == 0;
}

static bool open_text_file(struct output *output, const char *path, struct error *error)
{
    *output = (struct output){.skips_sync = true};
    if (!*path)
        return fail(error, "the output's name is empty");
    /* It may be the only copy of a job's samples. */
    if (is_hdf5(path))
        return fail(error, "%s: is an HDF5 file, which text may not replace", path);
    output->name = copy_text(path, error);
    output->target = output_target(path, true, error);
    if (output->name && output->target && create_temporary(output, error))
        return true;
    output_abandon(output);
    return false;
}

/* Sets errno on failure. */
static FILE *open_stream(const char *path, bool is_link)
{
    const int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW));
    FILE *const stream = descriptor < 0 ? NULL : fdopen(descriptor, "a");
    if (descriptor >= 0 && !stream)
        close(descriptor);
    return stream;
}

static struct output inherited;

void output_inherit(struct output *parents)
{
    inherited =
        (struct output){parents->stream, parents->name, .is_terminal = parents->is_terminal};
    stop_watching(parents);
    free(parents->target);
    free(parents->temporary);
}

bool output_open_text(struct output *output, const char *path, struct error *error)
{
    if (inherited.stream) {
        *output = inherited;
        inherited = (struct output){0};
        return true;
    }
    if (output_is_file(path))
        return open_text_file(output, path, error);
    const bool standard = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    *output = (struct output){0};
    bool is_link = false;
    if (!(standard || output_admits_link(path, &is_link, error)) ||
        !(output->name = copy_text(standard ? "standard output" : path, error)))
        return false;
    output->stream = standard ? stdout : open_stream(path, is_link);
    output->is_terminal = output->stream && isatty(fileno(output->stream));
    FILE *const stream = output->is_terminal ? terminal_guard(output->stream) : output->stream;
    if (stream) {
        output->stream = stream;
        return true;
    }
    error_set_errno(error, "cannot write %s", output->name);
    output_abandon(output);
    return false;
}

void output_write_name(const struct output *output, const char *name)
{
    if (output->is_terminal)
        write_printable(output->stream, name);
    else
        fputs(name, output->stream);
}

bool output_check(const struct output *output, struct error *error)
{
    if (!ferror(output->stream))
        return true;
    /* The stream keeps no cause, so write again to learn it. */
    const int earlier = errno;
    if (fputc('\n', output->stream) != EOF && fflush(output->stream) == 0)
        errno = earlier ? earlier : EIO;
    return fail_errno(error, "cannot write %s", output->name);
}

static bool close_stream(struct output *output)
{
    FILE *const stream = output->stream;
    output->stream = NULL;
    return !stream || stream == stdout || fclose(stream) == 0;
}

/* The file is in place by now, and a folder that cannot be read or synced does not undo that. */
static void sync_folder(char *path)
{
    path[folder_length(path)] = '\0';
    const int folder = open(*path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        close(folder);
    }
}

static bool put_in_place(struct output *output)
{
    if (fflush(output->stream) != 0)
        return false;
    if (!output->temporary)
        return close_stream(output);
    if ((!output->skips_sync && fsync(fileno(output->stream)) != 0) || !close_stream(output) ||
        rename(output->temporary, output->target) != 0)
        return false;
    if (!output->skips_sync)
        sync_folder(output->target);
    return true;
}

bool output_commit(struct output *output, struct error *error)
{
    const bool done = output_check(output, error) &&
                      (put_in_place(output) || fail_errno(error, "cannot write %s", output->name));
    output_abandon(output);
    return done;
}

void output_abandon(struct output *output)
{
    close_stream(output);
    if (output->temporary)
        unlink(output->temporary);
    stop_watching(output);
    free(output->name);
    free(output->target);
    free(output->temporary);
    *output = (struct output){0};
}

bool output_finish(struct output *output, bool succeeded, struct error *error)
{
    if (succeeded)
        return output_commit(output, error);
    output_abandon(output);
    return false;
}

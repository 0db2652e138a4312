#include "h5tools/base/output.h"
#include "test/unit/suite.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error error;
static char folder[32];

static void enter_empty_folder(void)
{
    snprintf(folder, sizeof folder, "/tmp/h5prof-test-XXXXXX");
    CU_ASSERT_FATAL(mkdtemp(folder) && chdir(folder) == 0);
}

/* Removes the folder, and returns how many files it held. */
static int leave_folder(void)
{
    int count = 0;
    DIR *const listing = opendir(folder);
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += unlinkat(dirfd(listing), entry->d_name, 0) == 0;
    closedir(listing);
    rmdir(folder);
    return count;
}

static bool write_text(const char *path, const char *text, bool commit)
{
    struct output output;
    return output_open_text(&output, path, &error) && fputs(text, output.stream) >= 0 &&
           output_finish(&output, commit, &error);
}

static bool holds(const char *path, const char *text)
{
    char content[16] = "";
    const int file = open(path, O_RDONLY | O_NONBLOCK);
    const bool was_read = read(file, content, sizeof content - 1) >= 0;
    close(file);
    return was_read && strcmp(content, text) == 0;
}

static void only_a_commit_replaces_the_target(void)
{
    enter_empty_folder();
    CU_ASSERT_FALSE(write_text("never", "part", false));
    CU_ASSERT(write_text("out", "old", true) && chmod("out", 0640) == 0);
    CU_ASSERT(!write_text("out", "part", false) && holds("out", "old"));
    CU_ASSERT(symlink("out", "link") == 0 && write_text("link", "new", true));
    struct stat status;
    CU_ASSERT(holds("out", "new") && stat("out", &status) == 0 && (status.st_mode & 0777) == 0640);
    CU_ASSERT_EQUAL(leave_folder(), 2);
}

static void pipes_and_descriptors_are_written_through(void)
{
    enter_empty_folder();
    CU_ASSERT_FATAL(mkfifo("pipe", 0600) == 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    CU_ASSERT(write_text("pipe", "text", true) && holds("pipe", "text"));
    CU_ASSERT(!output_is_file("pipe") && !output_is_file("-") && output_is_file("new"));
    close(reader);

    const int log = open("log", O_WRONLY | O_CREAT, 0600);
    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", log);
    CU_ASSERT(write(log, "a", 1) == 1 && write_text(name, "b", true) && holds("log", "ab"));
    close(log);
    CU_ASSERT_EQUAL(leave_folder(), 2);
}

static void impossible_targets_are_named(void)
{
    enter_empty_folder();
    CU_ASSERT_FALSE(write_text("missing/out", "", true));
    CU_ASSERT_STRING_EQUAL(error.message, "cannot write missing/out: No such file or directory");
    CU_ASSERT_FALSE(write_text(".", "", true));
    CU_ASSERT_STRING_EQUAL(error.message, "cannot write .: Is a directory");
    CU_ASSERT(write_text("in", "", true) && link("in", "same") == 0);
    CU_ASSERT_FALSE(output_spares_input("same", "in", &error));
    CU_ASSERT(output_spares_input("other", "in", &error));
    CU_ASSERT_EQUAL(leave_folder(), 2);
}

static int status_of_child(void (*work)(int), int argument)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        work(argument);
        _exit(EXIT_FAILURE);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void write_past_size_limit(int limit)
{
    struct output output;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)limit, (rlim_t)limit});
    if (output_open_text(&output, "out", &error) && fprintf(output.stream, "%100000d", 1) != 0 &&
        !output_commit(&output, &error))
        _exit(strcmp(error.message, "cannot write out: File too large") != 0);
}

static void a_failed_write_leaves_nothing(void)
{
    enter_empty_folder();
    CU_ASSERT_EQUAL(status_of_child(write_past_size_limit, 100), 0);
    CU_ASSERT_EQUAL(leave_folder(), 0);
}

static void write_until_signal(int signal_number)
{
    struct output first, second;
    signal(signal_number, SIG_DFL);
    if (output_open_text(&first, "a", &error) && output_open_text(&second, "b", &error))
        raise(signal_number);
}

static void raise_signal(int signal_number)
{
    raise(signal_number);
}

static void a_signal_removes_only_the_process_own_files(void)
{
    enter_empty_folder();
    struct output output;
    CU_ASSERT_FATAL(output_open_text(&output, "parent", &error));
    CU_ASSERT_EQUAL(WTERMSIG(status_of_child(write_until_signal, SIGINT)), SIGINT);
    CU_ASSERT_EQUAL(WTERMSIG(status_of_child(write_until_signal, SIGTERM)), SIGTERM);
    CU_ASSERT_EQUAL(WTERMSIG(status_of_child(raise_signal, SIGTERM)), SIGTERM);
    CU_ASSERT(output_commit(&output, &error));
    CU_ASSERT_EQUAL(leave_folder(), 1);
}

CU_TestInfo suite_tests[] = {
    TEST(only_a_commit_replaces_the_target),
    TEST(pipes_and_descriptors_are_written_through),
    TEST(impossible_targets_are_named),
    TEST(a_failed_write_leaves_nothing),
    TEST(a_signal_removes_only_the_process_own_files),
    CU_TEST_INFO_NULL,
};

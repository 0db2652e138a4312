#include "h5tools/slurm/submit_line.h"

#include "h5tools/base/memory.h"

#include <string.h>

#define MOST_CPUS_PER_TASK 65533
#define DEFAULT_SIGNAL_SECONDS 60
#define MOST_SIGNAL_SECONDS 65535

static const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return word + strspn(word, " ");
}

static bool is_word(const char *word, const char *text)
{
    return strcspn(word, " ") == strlen(text) && strncmp(word, text, strlen(text)) == 0;
}

/* What follows the option in "--mem=4G", "--mem 4G", "-c4" or "-c 4". NULL for another word. */
static const char *value_of(const char *word, const char *option)
{
    const size_t length = strlen(option);
    if (is_word(word, option))
        return next_word(word);
    if (strncmp(word, option, length) != 0)
        return NULL;
    return option[1] != '-' ? word + length : word[length] == '=' ? word + length + 1 : NULL;
}

/* Whether the next word is this option's value, and so neither the script nor the program. */
static bool takes_next_word(const char *word)
{
    static const char *const without_value[] = {
        "--exclusive", "--hold", "--no-requeue", "--parsable", "--quiet", "--requeue",
        "--wait",      "-H",     "-Q",           "-W",         "-l",      "-u"};
    for (size_t i = 0; i < COUNT_OF(without_value); i++)
        if (is_word(word, without_value[i]))
            return false;
    const size_t length = strcspn(word, " ");
    return *next_word(word) != '-' && (word[1] == '-' ? !memchr(word, '=', length) : length == 2);
}

static bool sets_layout(const char *word)
{
    static const char *const options[] = {"--ntasks-per-node", "--tres-per-task", "--cpus-per-gpu",
                                          "--mem-per-gpu", "--cpu-bind"};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (value_of(word, options[i]))
            return true;
    return false;
}

/* Of a value such as "B:USR1@300". */
static int64_t signal_seconds(const char *value)
{
    const char *const at = memchr(value, '@', strcspn(value, " "));
    const long long seconds = at ? strtoll(at + 1, NULL, 10) : DEFAULT_SIGNAL_SECONDS;
    return seconds > 0 && seconds <= MOST_SIGNAL_SECONDS ? seconds : 0;
}

struct submit_options submit_line_read(const char *line)
{
    const char *const slash = memrchr(line, '/', strcspn(line, " "));
    struct submit_options options = {.is_srun = is_word(slash ? slash + 1 : line, "srun")};
    const char *word = next_word(line);
    for (; *word == '-' && !value_of(word, "--wrap");
         word = next_word(takes_next_word(word) ? next_word(word) : word)) {
        const char *const long_form = value_of(word, "--cpus-per-task");
        const char *const cpus = long_form ? long_form : value_of(word, "-c");
        const long long count = cpus ? strtoll(cpus, NULL, 10) : 0;
        if (count > 0 && count <= MOST_CPUS_PER_TASK)
            options.cpus_per_task = count;
        options.sets_layout |= sets_layout(word);
        options.sets_node_memory |= value_of(word, "--mem") != NULL;
        options.sets_cpu_memory |= value_of(word, "--mem-per-cpu") != NULL;
        options.is_exclusive |= is_word(word, "--exclusive");
        if (value_of(word, "--signal"))
            options.signal_seconds = signal_seconds(value_of(word, "--signal"));
    }
    options.has_no_script = options.is_srun || value_of(word, "--wrap");
    return options;
}

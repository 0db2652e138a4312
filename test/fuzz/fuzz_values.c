/* Each line of the input goes to every parser of what users type. */
#include "h5tools/base/human.h"
#include "h5tools/base/lines.h"
#include "h5tools/base/parse.h"
#include "h5tools/slurm/node_list.h"
#include "test/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void parse_values(const char *text)
{
    struct error error;
    uint64_t whole;
    double number;
    int64_t epoch, again;
    if (parse_unsigned(text, 0, UINT32_MAX, &whole, &error))
        require(parse_number(text, &number, &error) && number == (double)whole);
    if (parse_number(text, &number, &error))
        require(isfinite(number));
    if (parse_duration(text, &whole, &error))
        require(whole <= INT64_MAX && human_duration((double)whole).text[0]);
    if (parse_byte_size(text, &whole, &error))
        require(whole <= INT64_MAX && human_size((double)whole).text[0]);
    if (parse_date(text, &epoch, &error) && epoch > INT32_MAX / 4 && epoch < UINT32_MAX)
        require(parse_date(human_date(epoch).text, &again, &error) && again == epoch);
}

/* The line is a node list, then '|' and a name to look for. */
static void match_nodes(char *line)
{
    struct error error;
    const char *const list = strsep(&line, "|");
    uint64_t count;
    if (!node_list_check(list, &count, &error))
        return;
    const bool found = node_list_contains(list, line ? line : list);
    require(count > 0);
    if (!strpbrk(list, "[, \t"))
        require(count == 1 && found == (!line || strcmp(list, line) == 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *const stream = fmemopen(NULL, size + 1, "w+");
    require(stream && fwrite(data, 1, size, stream) == size);
    rewind(stream);
    struct error error;
    struct line_reader lines = {.stream = stream, .name = "input"};
    for (char *line; (line = line_reader_next(&lines, &error));) {
        require(!strpbrk(line, "\r\n"));
        parse_values(line);
        match_nodes(trim_space(line));
    }
    fclose(stream);
    return 0;
}

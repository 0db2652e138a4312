/* Slurm's acct_gather.conf. */
#include "h5tools/job/folder.h"
#include "test/fuzz/fuzz_lines.h"

static void check_folder(struct line_reader *lines)
{
    struct error error;
    char *folder = NULL;
    if (read_profile_folder_setting(lines->stream, lines->name, &folder, &error))
        require(*folder && !strpbrk(folder, "\r\n"));
    else
        require(!folder && error.message[0]);
    free(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_as_lines(check_folder, data, size);
    return 0;
}

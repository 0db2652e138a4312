#include "h5tools/commands/command.h"

#include <errno.h>
#include <string.h>

extern const struct command command_record, command_merge, command_extract, command_item,
    command_info, command_repack, command_verify, command_summary, command_report, command_scan,
    command_runs, command_doctor, command_sh5util;

static const struct command *const commands[] = {&command_record,  &command_merge,
                                                 &command_extract, &command_item,
                                                 &command_info,    &command_repack,
                                                 &command_verify,  &command_summary,
                                                 &command_report,  &command_scan,
                                                 &command_runs,    &command_doctor,
                                                 &command_sh5util, NULL};

int main(int argc, char **argv)
{
    const bool is_sh5util = strcmp(program_invocation_short_name, "sh5util") == 0;
    return (int)(is_sh5util ? cli_run(&command_sh5util, argc, argv)
                            : cli_main("h5prof", commands, argc, argv));
}

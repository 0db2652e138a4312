#ifndef H5TOOLS_COMMANDS_SUMMARY_H
#define H5TOOLS_COMMANDS_SUMMARY_H

#include "h5tools/commands/command.h"

/*
 * As `h5prof summary PATH`, but without accounting, which lists the calling job as still running.
 */
enum exit_status summarize_own_job(char *path);

#endif

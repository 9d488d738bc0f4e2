/* Runs the operator's shell commands for `maintain`, as children that share placerctl's terminal.
 */
#pragma once

#include "base/error.h"

typedef struct {
    const char *text; /* for sh -c */
    const char *host; /* these two reach the command only through its environment */
    const char *uri;
    bool reads_input;      /* otherwise its standard input is empty */
    bool output_to_stderr; /* so that standard output stays JSON */
} HostCommand;

/* The command gets SIGTERM if placerctl dies first. */
bool host_command_start(const HostCommand *command, GPid *pid, GError **error);

/*
 * Returns whether the command has ended. If it has failed, sets `failure` to a new clause such as
 * "exited with status 3".
 */
bool host_command_reap(GPid pid, char **failure);

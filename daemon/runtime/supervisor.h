/*
 * Starts a program, with no shell, no terminal and none of placerd's descriptors.
 *
 * Each program runs under a supervisor process of its own. That kills the program and everything
 * it has started, even in another session, at the time-out or as soon as placerd is gone, however
 * placerd ended. What the program leaves in the background may run until then.
 *
 * Any thread may call these functions, and none of them waits for the program.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    char **argv;
    char **environment;
    int out_fd; /* borrowed, for its standard output */
    int err_fd;
    int64_t timeout_ms;
    int in_fd; /* 0 for /dev/null */
} ProgramSpec;

typedef struct {
    int wait_status;
    bool timed_out;
} ProgramExit;

/* Returns a descriptor that becomes readable when the program has ended, or -1. */
int supervisor_start(const ProgramSpec *spec, GError **error);

/* Once `fd` is readable, closes it and says how the program ended. */
ProgramExit supervisor_finish(int fd);

/* Kills the program and all that it has started, and closes `fd`. */
void supervisor_kill(int fd);

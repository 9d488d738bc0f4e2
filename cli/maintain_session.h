/*
 * The client's part of a rolling maintenance. placerd decides every step; this asks it what to do,
 * runs the commands, reports how they ended, and prints the progress.
 */
#pragma once

#include "cli/watch.h"

typedef struct {
    const char *exec;
    const char *health;          /* or NULL */
    const json_t *drain_options; /* the parameters of /v1/drain/check, but for `hosts` */
} MaintainCommands;

/*
 * Runs the maintenance that `answer`, the reply of /v1/maintain, has begun, and keeps `answer` up
 * to date. Fails unless it is done. It handles SIGINT, SIGTERM and SIGHUP from then on.
 */
bool maintain_session_run(Watch *watch, const MaintainCommands *commands, json_t *answer,
                          GError **error);

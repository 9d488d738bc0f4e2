/*
 * The data of a command's jobs. control/interface/effects.h says what each command must do. A job
 * talks to one host, so that a frozen host holds up only its own lane. Only a migration needs two.
 */
#pragma once

#include "control/interface/effects.h"
#include "daemon/config/config.h"
#include "daemon/runtime/workers.h"
#include "virt/migration.h"

typedef struct {
    /* Fixed before the first step. */
    Command *command;
    DaemonConfig *config;
    const HostAccess *from; /* NULL if the command names none, or its address is unknown */
    const HostAccess *to;
    HostAccess stored[2]; /* Borrows the command's URIs, for hosts in no configuration. */
    PowerCancel *cancel;
    Migration *migration;

    /* Each is written by one step, and may be read once that step has succeeded. */
    DomainStatus source;
    DomainStatus target;
    Manifest *manifest;
    VolumeStatus volume;
    PowerReading reading;
    double dirty_bytes_per_s;
    char *refusal;
    char *uuid; /* that a fence device gives */
    bool identified;
    HookTrial hook;
    char *hook_error;
    GArray *definitions; /* of Definition */
} CommandContext;

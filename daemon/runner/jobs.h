/*
 * The blocking halves of the controller's commands; see control/interface/effects.h for what each
 * promises. Each is the `work` of a job whose data is an Errand, and talks to one host, so that a
 * frozen host holds up only its own lane. A migration alone needs both.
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
    const HostAccess *from; /* NULL if there is none in the command, or no way to reach it */
    const HostAccess *to;
    HostAccess stored[2]; /* borrows from the command, for hosts that no configuration has */
    PowerCancel *cancel;
    Migration *migration;

    /* Each is written by one step, and may be read once that step has succeeded. */
    DomainStatus source;
    DomainStatus target;
    PowerReading reading;
    double dirty_bytes_per_s;
} Errand;

bool errand_inspect_source(Job *job, void *errand, GError **error);
bool errand_inspect_target(Job *job, void *errand, GError **error);
bool errand_migrate(Job *job, void *errand, GError **error);
bool errand_abort(Job *job, void *errand, GError **error);
bool errand_start(Job *job, void *errand, GError **error);
bool errand_define_on_target(Job *job, void *errand, GError **error);
bool errand_undefine_on_source(Job *job, void *errand, GError **error);
bool errand_measure(Job *job, void *errand, GError **error);
bool errand_power_off(Job *job, void *errand, GError **error);
bool errand_power_on(Job *job, void *errand, GError **error);
bool errand_read_power(Job *job, void *errand, GError **error);
bool errand_greet_libvirt(Job *job, void *errand, GError **error);

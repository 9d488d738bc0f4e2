/* Turns recorded load into what the simulator takes: the cluster at its start, and a trace. */
#pragma once

#include "cli/recording.h"
#include "model/snapshot.h"

#include <stdio.h>

typedef struct {
    Snapshot *cluster; /* unshared */
    int64_t rows;
    int part_time_vms; /* that did not run throughout */
    int waiting_vms;   /* whose first host is gone, or has no room for them at the start */
} Replay;

/*
 * `present` gives the settings, the rules, the hosts and all that is known of the VMs that still
 * exist. Errors in writing to `trace` are left for the caller to notice.
 */
bool replay_make(Replay *replay, const Recording *recording, const Snapshot *present, FILE *trace,
                 GError **error);

void replay_clear(Replay *replay);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Replay, replay_clear)

/* Converts recorded load into the simulator's input: the initial cluster, and a trace. */
#pragma once

#include "cli/recording.h"
#include "model/snapshot.h"

#include <stdio.h>

#define REPLAY_DEFAULT_SINCE "7d"

typedef struct {
    Snapshot *cluster; /* unshared */
    int64_t rows;
    int part_time_vms; /* that did not run throughout */
    int stopped_vms;   /* that did not run at all */
    int waiting_vms;   /* whose first host is gone, or has no room for them at the start */
} Replay;

/* Asks the daemon for its snapshot. */
Snapshot *replay_fetch_present(const Cli *cli, GError **error);

/*
 * `present` supplies the settings, the rules, the hosts and the specs of the VMs that still exist.
 * The caller must check `trace` for write errors.
 */
bool replay_make(Replay *replay, const Recording *recording, const Snapshot *present, FILE *trace,
                 GError **error);

void replay_clear(Replay *replay);

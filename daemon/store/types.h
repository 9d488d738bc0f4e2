/* The types that the store shares with its owner and with its etcd part. */
#pragma once

#include "daemon/runtime/lease.h"

typedef struct Store Store;

/* Whether a daemon that shares its state may act on it. */
typedef struct {
    const char *why_not; /* NULL if it leads */
    Lease *lease;        /* over unless it leads */
    int64_t changed_ms;  /* when it last saw another daemon change the state, by uv_now(); or 0 */
    GStrv boot_ids;      /* of the machines that the daemons run on, as last read; or NULL */
} LeaderState;

typedef struct {
    /*
     * All that is stored: from within store_load(), or later if the disk is full just now. Shared
     * state comes again, without the local records, whenever another daemon may have changed it.
     */
    bool (*loaded)(void *data, const GArray *records, GError **error);

    /* Why nothing can be stored, or NULL once it can again. Called for each change. */
    void (*health)(void *data, const char *problem);

    /* Only if the state is shared: before `loaded`, and then for each change. */
    void (*leader_state)(void *data, const LeaderState *state);

    void *data;
} StoreCallbacks;

/* Where this daemon stands among those that share its state. One that shares none always leads. */
typedef struct {
    bool shared;
    bool leading;
    char *leader;   /* the name of the one that leads, or NULL if none is known to */
    char *problem;  /* why it cannot follow or take over, as when etcd does not answer; or NULL */
    uint64_t terms; /* how often this process has been elected */
} Leadership;

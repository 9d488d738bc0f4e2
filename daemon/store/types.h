/* The types that the store shares with its owner and with its etcd part. */
#pragma once

#include "daemon/runtime/lease.h"

typedef struct Store Store;

/* Whether a daemon that shares its state may act on it. */
typedef struct {
    const char *why_not; /* NULL if it leads */
    Lease *lease;        /* the local lease; expired unless this daemon leads */
    int64_t changed_ms;  /* when it last saw another daemon change the state, by uv_now(); or 0 */
    GStrv machine_ids;   /* as in HoldChange, as last read; or NULL */
} LeaderState;

typedef struct {
    /*
     * Delivers all stored records, from within store_load() or later if the disk is full. Shared
     * state is delivered again, without local records, whenever another daemon may have changed it.
     */
    bool (*loaded)(void *data, const GArray *records, GError **error);

    /* Why the state cannot be written, or NULL once it can again. Called on each change. */
    void (*health)(void *data, const char *problem);

    /* Only for shared state. Called before `loaded`, and then on each change. */
    void (*leader_state)(void *data, const LeaderState *state);

    void *data;

    /* Only for shared state. Why etcd has been unusable for some seconds, or NULL once it works. */
    void (*alarm)(void *data, const char *problem);
} StoreCallbacks;

/* This daemon's role, for the status and metrics. A daemon that shares no state always leads. */
typedef struct {
    bool shared;
    bool leading;
    char *leader;   /* the leader's name, or NULL if none is known */
    char *problem;  /* why it cannot follow or take over, as when etcd does not answer; or NULL */
    uint64_t terms; /* how often this process has been elected */
} Leadership;

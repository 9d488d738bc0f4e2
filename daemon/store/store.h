/*
 * What placerd keeps in its state directory: the controller's records, the history of operations,
 * and the snapshots behind the plans that were acted on. With `store` in the configuration, records
 * and history go by way of etcd; see standby/standby.h. Writing is done on a thread of the store's
 * own. Calls and callbacks are on the loop's thread unless a comment says otherwise.
 */
#pragma once

#include "control/interface/effects.h"
#include "daemon/config/config.h"
#include "daemon/runtime/lease.h"

#include <uv.h>

typedef struct Store Store;

/* Whether a daemon that shares its state may act on it. */
typedef struct {
    const char *why_not; /* NULL if it leads */
    Lease *lease;        /* over unless it leads */
    int64_t changed_ms;  /* when it last saw another daemon change the state, by uv_now(); or 0 */
    GStrv boot_ids;      /* of the machines that the daemons run on, as last read; or NULL */
} Seat;

typedef struct {
    /*
     * All that is stored: from within store_load(), or later if the disk is full just now. Shared
     * state comes again, without the local records, whenever another daemon may have changed it.
     */
    bool (*loaded)(void *data, const GArray *records, GError **error);

    /* Why nothing can be stored, or NULL once it can again. Called for each change. */
    void (*troubled)(void *data, const char *problem);

    /* Only if the state is shared: before `loaded`, and then for each change. */
    void (*seated)(void *data, const Seat *seat);

    void *data;
} StoreCallbacks;

/* Locks the directory, and fails if another placerd has it. */
Store *store_open(uv_loop_t *loop, DaemonConfig *config, const StoreCallbacks *callbacks,
                  GError **error);

/*
 * Call before the loop runs. Fails only if the state is from a newer placerd. Any other trouble
 * goes to `troubled`: a full disk until there is room, and damage for good.
 */
bool store_load(Store *store, GError **error);

/* Takes the new limits on what is kept. */
void store_configure(Store *store, DaemonConfig *config);

/* Why `loaded` has not succeeded, or NULL if it has. Until then, what is committed is dropped. */
const char *store_why_not_loaded(const Store *store);

/* What `troubled` was last told. */
const char *store_problem(const Store *store);

/* Where this daemon stands among those that share its state. One that shares none always leads. */
typedef struct {
    bool shared;
    bool leading;
    char *leader;   /* the name of the one that leads, or NULL if none is known to */
    char *problem;  /* why it cannot follow or take over, as when etcd does not answer; or NULL */
    uint64_t terms; /* how often this process has been elected */
} Leadership;

/* Borrowed until the loop next runs. */
const Leadership *store_leadership(const Store *store);

/*
 * `problem` is NULL if it is stored. Otherwise it is kept, to be stored when that is possible,
 * unless the state is shared: then it is dropped, and whether etcd got it shows at the next
 * `loaded`.
 */
typedef void (*StoreDone)(void *data, const char *problem);

/*
 * Stores copies of the records and history rows in one transaction, and calls `done` once they and
 * all before them are on disk. Calls come in order, and may come before this returns.
 */
void store_commit(Store *store, const GArray *records, const GArray *history, StoreDone done,
                  void *data);

/* Writes the snapshot in the background; a failure is only logged. */
void store_keep_snapshot(Store *store, int64_t plan_id, Snapshot *snapshot);

/*
 * Runs the loop, so not from a callback, until all is written or a few seconds have passed. Every
 * `done` has then been called, and only queries may follow. False if a thread is stuck on the disk.
 */
bool store_finish(Store *store);
void store_close(Store *store);

/* All zero matches everything. */
typedef struct {
    const char *vm;   /* a name or a UUID */
    const char *host; /* as source or target */
    int64_t batch_id;
    int64_t before_id; /* only lower ids, for paging back */
    int64_t since_wall_ms;
    unsigned types;  /* bits by ActionType */
    unsigned stages; /* bits by Stage */
    int limit;       /* the newest this many */
} HistoryFilter;

/* A new array of OperationInfo that clears them, oldest first. It includes rows still unwritten. */
GArray *store_history(Store *store, const HistoryFilter *filter, GError **error);

/* A kept snapshot as a YAML cluster file, or ERROR_NOT_FOUND. It may be large; any thread may call.
 */
char *store_kept_snapshot(const Store *store, int64_t plan_id, GError **error);

/*
 * The part of the store that shares the state through etcd, as the leader or as a standby. Every
 * commit that etcd accepts, from any daemon, is also saved in state.db. Calls and callbacks are on
 * the loop's thread.
 */
#pragma once

#include "daemon/config/config.h"
#include "daemon/store/commit_queue.h"
#include "daemon/store/etcd/history_pages.h"
#include "daemon/store/types.h"

#include <uv.h>

typedef struct Standby Standby;

/* How the standby reaches state.db. */
typedef struct {
    void (*save)(Store *store, const WriteBatch *batch);
    HistoryPage *(*next_page)(Store *store, int64_t from_id); /* as history_page_next() */
    Store *store;
} LocalStore;

/* Does nothing until standby_start(). It never calls `health` of `callbacks`. */
Standby *standby_new(uv_loop_t *loop, const DaemonConfig *config, const StoreCallbacks *callbacks,
                     LocalStore local);

/* Takes the hosts and authorities that identify the cluster. */
void standby_configure(Standby *standby, const DaemonConfig *config);

/* Calls `leader_state` if the leadership has changed since its last call. */
void standby_announce(Standby *standby);

/* Takes ownership of `replica`, which was read from state.db. */
void standby_start(Standby *standby, Replica *replica);

/* A daemon that cannot write its own state.db steps down, and does not campaign. */
void standby_set_healthy(Standby *standby, bool healthy);

const Leadership *standby_leadership(const Standby *standby);

/* As store_commit(). Unless this daemon leads, `done` is given a problem. */
void standby_commit(Standby *standby, const GArray *records, const GArray *history, CommitDone done,
                    void *data);

/* Adds the batches that are not yet in etcd to `unwritten`, borrowed and oldest first. */
void standby_list_unwritten(const Standby *standby, GPtrArray *unwritten);

/* As store_finish(), and then resigns. */
bool standby_finish(Standby *standby);
void standby_close(Standby *standby);

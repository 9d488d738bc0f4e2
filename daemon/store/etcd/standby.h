/*
 * The part of the store that shares the state with other daemons, and leads or stands by. What etcd
 * has accepted, from whichever daemon, is passed on to the state file. Calls and callbacks are on
 * the loop's thread.
 */
#pragma once

#include "daemon/config/etcd.h"
#include "daemon/store/commit_queue.h"
#include "daemon/store/etcd/replica.h"
#include "daemon/store/types.h"

#include <uv.h>

typedef struct Standby Standby;

/*
 * Does nothing until it is started. It calls `loaded` and `leader_state` of `callbacks`, and
 * `save_local`, with `store`, for what belongs in the state file.
 */
Standby *standby_new(uv_loop_t *loop, StandbyConfig *config, const StoreCallbacks *callbacks,
                     void (*save_local)(Store *store, const WriteBatch *batch), Store *store);

/* Calls `leader_state`, if there is anything that it has not been told. */
void standby_announce(Standby *standby);

/* Takes over `replica`, which is what the state file holds. */
void standby_start(Standby *standby, Replica *replica);

/* A daemon that cannot write its own state file makes way for one that can. */
void standby_set_healthy(Standby *standby, bool healthy);

const Leadership *standby_leadership(const Standby *standby);

/* As store_commit(). Unless this daemon leads, `done` is given a problem. */
void standby_commit(Standby *standby, const GArray *records, const GArray *history, CommitDone done,
                    void *data);

/* Adds to `unwritten` the WriteBatch that are on their way to etcd, oldest first and borrowed. */
void standby_list_unwritten(const Standby *standby, GPtrArray *unwritten);

/* As store_finish(), and then resigns. */
bool standby_finish(Standby *standby);
void standby_close(Standby *standby);

/*
 * Who leads: the daemon whose lease holds the key `leader`. etcd deletes the key when the lease
 * runs out. Each term has a lease of its own. Calls block, as those of etcd.h do.
 */
#pragma once

#include "daemon/store/etcd/etcd.h"

typedef struct {
    Etcd *etcd;
    const StandbyConfig *config;
    int64_t lease_id; /* or 0 */
    char *leader;     /* its name as last seen, or NULL if there was none */
    bool won;         /* whether that was this daemon, by its present lease */
    int64_t until_ms; /* if so, how long it may act; see lease_clock_ms() */
} Election;

bool election_read_leader(Election *election, GError **error);

/* Takes the key if nobody has it. It must hold no lease. Losing is no failure: see `won`. */
bool election_campaign(Election *election, GError **error);

/* Moves `until_ms` on. Fails as ERROR_REFUSED if this daemon no longer leads. */
bool election_renew(Election *election, GError **error);

/* Gives up the lease, if there is one, so that nobody need wait for it to run out. */
bool election_resign(Election *election, GError **error);

/* A new comparison for a transaction, which holds only during the present term. */
json_t *election_guard(const Election *election);

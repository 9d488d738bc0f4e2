/*
 * Leader election. The leader is the daemon whose etcd lease holds the key `leader`, which etcd
 * deletes when that lease expires. Each term has its own. Calls block, as in etcd.h.
 */
#pragma once

#include "daemon/store/etcd/etcd.h"

typedef struct {
    Etcd *etcd;
    const StandbyConfig *config;
    int64_t lease_id; /* of the etcd lease, or 0 */
    char *leader;     /* the leader's name as last read, or NULL if there was none */
    bool won;         /* The key was held by `lease_id`. */
    int64_t until_ms; /* If `won`, when the local Lease expires, by lease_clock_ms(). */
} Election;

bool election_read_leader(Election *election, GError **error);

/* Takes the key if it is free. `lease_id` must be 0. Losing is not a failure; see `won`. */
bool election_campaign(Election *election, GError **error);

/* Renews the etcd lease and `until_ms`. Fails as ERROR_REFUSED if this daemon no longer leads. */
bool election_renew(Election *election, GError **error);

/* Revokes the etcd lease, if there is one, so that a standby need not wait for it to expire. */
bool election_resign(Election *election, GError **error);

/* Returns a new `compare` clause for a transaction, which is true only during the current term. */
json_t *election_guard(const Election *election);

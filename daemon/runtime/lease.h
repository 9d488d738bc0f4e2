/*
 * The local lease: how long this daemon may act as the leader. It mirrors the etcd lease behind the
 * leader key, but expires earlier and by this machine's clock, so it also stops a process that was
 * frozen and has not yet contacted etcd. Expiry is final. Any thread may call.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct Lease Lease;

/* The clock of local leases. It keeps running while the machine is suspended. */
int64_t lease_clock_ms(void);

Lease *lease_new(int64_t until_ms);
Lease *lease_ref(Lease *lease);
void lease_unref(Lease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, lease_unref)

/* Does nothing if the lease has expired. */
void lease_extend(Lease *lease, int64_t until_ms);
void lease_end(Lease *lease);

/* Fails as ERROR_REFUSED if it has expired. NULL, for a daemon with no standby, always passes. */
bool lease_check(Lease *lease, GError **error);

/*
 * One daemon's term as the leader, as far as it can tell without asking anybody. It runs out by
 * this machine's clock, before the lease behind it can, so it is over even for a process that was
 * frozen and has not heard the news. Once over it stays so. Any thread may call.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct Lease Lease;

/* The clock that tenures run by. It goes on while the machine is suspended. */
int64_t lease_clock_ms(void);

Lease *lease_new(int64_t until_ms);
Lease *lease_ref(Lease *lease);
void lease_unref(Lease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, lease_unref)

/* Does nothing if it is over. */
void lease_extend(Lease *lease, int64_t until_ms);
void lease_end(Lease *lease);

/* Fails as ERROR_REFUSED if it is over. NULL, for a daemon that has no standby, always passes. */
bool lease_check(Lease *lease, GError **error);

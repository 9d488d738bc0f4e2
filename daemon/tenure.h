/*
 * One daemon's term as the leader, as far as it can tell without asking anybody. It runs out by
 * this machine's clock, before the lease behind it can, so it is over even for a process that was
 * frozen and has not heard the news. Once over it stays so. Any thread may call.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct Tenure Tenure;

/* The clock that tenures run by. It goes on while the machine is suspended. */
int64_t tenure_clock_ms(void);

Tenure *tenure_new(int64_t until_ms);
Tenure *tenure_ref(Tenure *tenure);
void tenure_unref(Tenure *tenure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tenure, tenure_unref)

/* Does nothing if it is over. */
void tenure_extend(Tenure *tenure, int64_t until_ms);
void tenure_end(Tenure *tenure);

/* Fails as ERROR_REFUSED if it is over. NULL, for a daemon that has no standby, always passes. */
bool tenure_check(Tenure *tenure, GError **error);

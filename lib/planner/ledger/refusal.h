/*
 * Why the ledger says no: a code and the figures behind it. Making one costs nothing; it is put
 * into words only if somebody is going to read it.
 */
#pragma once

#include "planner/ledger/types.h"

/* Sets ERROR_REFUSED with refusal_text(), and returns false. */
bool refusal_to_error(const Ledger *ledger, const Refusal *refusal, GError **error);

/* Why the latest check of failover capacity failed, as a clause. */
char *refusal_shortfall_text(const Ledger *ledger);

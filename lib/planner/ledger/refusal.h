/* Puts refusals into words. A Refusal is only a code and figures, until someone reads it. */
#pragma once

#include "planner/ledger/types.h"

/* A new clause with no full stop, from the ledger's state: "h2 has 4 threads and db needs 8". */
char *refusal_text(const Ledger *ledger, const Refusal *refusal);

/* Sets ERROR_REFUSED with refusal_text(), and returns false. */
bool refusal_to_error(const Ledger *ledger, const Refusal *refusal, GError **error);

/* Why the latest check of failover capacity failed, as a clause. */
char *refusal_shortfall_text(const Ledger *ledger);

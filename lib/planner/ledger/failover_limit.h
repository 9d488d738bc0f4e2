/* Upper bounds on how many copies of a VM can be added while failover capacity holds. */
#pragma once

#include "planner/ledger/types.h"

/* What each thing alone would allow, wherever the copies go. INT64_MAX if it sets no limit. */
typedef struct {
    int64_t by_memory;
    int64_t by_vcpus;
    int64_t by_rules;
} FailoverLimit;

/* `vm` is waiting and has no needs. More hosts must be up than the `failover` setting. */
FailoverLimit failover_limit(Ledger *ledger, int vm);

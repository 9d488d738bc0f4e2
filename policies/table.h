/* Every policy. A new one is declared here and listed in policies.c. */
#pragma once

#include "planner/ledger/policy.h"

extern const Policy POLICY_AUTO;
extern const Policy POLICY_BALANCE;
extern const Policy POLICY_AUCTION;
extern const Policy POLICY_QUEUEING;
extern const Policy POLICY_PF;
extern const Policy POLICY_NONE;
extern const Policy POLICY_THR_MMT;
extern const Policy POLICY_LR_MMT;
extern const Policy POLICY_RANDOM;
extern const Policy POLICY_ROUND_ROBIN;
extern const Policy POLICY_FIRST_FIT;
extern const Policy POLICY_LEAST_FULL;
extern const Policy POLICY_MOST_FULL;

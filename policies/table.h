/* Every policy. A new one is declared here and listed in policies.c. */
#pragma once

#include "planner/policy.h"

extern const Policy POLICY_BALANCE;
extern const Policy POLICY_NONE;

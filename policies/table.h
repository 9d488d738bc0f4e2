/* Only for tests/faults/conduct.c. Policies are listed in policies.c. */
#pragma once

extern const struct Policy POLICY_AUTO;

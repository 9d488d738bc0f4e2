/* The `none` policy: it never migrates for load. Drains, affinity rules and starts still apply. */
#include "planner/policy_api.h"

static void leave_alone(Ledger *ledger G_GNUC_UNUSED)
{
}

const Policy POLICY_NONE = {.name = "none", .relieve = leave_alone};

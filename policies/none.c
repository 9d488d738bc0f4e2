/* The baseline that moves nothing for load's sake. Drains, rules and starts go on as ever. */
#include "policies/table.h"

static void leave_alone(Ledger *ledger G_GNUC_UNUSED)
{
}

const Policy POLICY_NONE = {.name = "none", .relieve = leave_alone};

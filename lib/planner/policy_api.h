/* All that a policy needs: the hooks to fill in, the ledger and the searches. */
#pragma once

#include "planner/planner.h"
#include "planner/search/search.h"

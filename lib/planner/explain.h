/* Why things are as they are. Pure, like the planner; indices are those of the plan's snapshot. */
#pragma once

#include "planner/planner.h"

/* For a VM: one host and what it would mean to go there. For a host: one of its VMs. */
typedef struct {
    char *name;
    bool possible;
    char *text; /* what stands in the way or why it is not worth it, with the figures */
} Candidate;

typedef struct {
    GPtrArray *summary; /* of char *: sentences, the answer first, then the policy's own figures */
    GArray *candidates; /* of Candidate */
} Explanation;

Explanation *explain_vm(const Plan *plan, const Policy *policy, int vm);
Explanation *explain_host(const Plan *plan, const Policy *policy, int host);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

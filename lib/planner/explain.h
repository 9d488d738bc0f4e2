/* Explains a plan for one VM or host. Pure, like the planner; indices are the plan's snapshot's. */
#pragma once

#include "planner/planner.h"

/* One option. When a VM is explained, it is a target host; when a host is, one of its VMs. */
typedef struct {
    char *name;
    bool possible;
    char *text; /* what blocks the move or why it is not worthwhile, with figures */
} Candidate;

typedef struct {
    GPtrArray *summary; /* of char *: sentences, the answer first, then the policy's own figures */
    GArray *candidates; /* of Candidate */
} Explanation;

Explanation *explain_vm(const Plan *plan, const Policy *policy, int vm);
Explanation *explain_host(const Plan *plan, const Policy *policy, int host);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

/*
 * Runs several policies on the same workloads, and returns their scores as JSON:
 *
 *     {"hosts", "vms", "seed", "seeds", "step_s", "warm_up_s", "end_s", "slice_s",
 *      "set": ["KEY=VALUE", ...], "notes": [...], "recommendation": {"policy", "reasons"},
 *      "results": [{"policy",
 *                   "figures": {"energy_kwh", ...}, "spread": {"energy_kwh", ...},
 *                   "groups": [{"name", "figures", "spread"}],
 *                   "timeline": {"kilowatts": [...], ...}}]}
 *
 * Figures are means over the seeds. The spread is their standard deviation, and is there only with
 * more than one seed. The timeline and the count of VMs are those of the first seed.
 */
#pragma once

#include "codec/json.h"
#include "sim/simulation.h"

typedef struct {
    GPtrArray *policies; /* of Policy */
    uint32_t seed;       /* the first seed */
    int seeds;

    /* Returns the workload for a seed. It stays valid until the next call. */
    const Workload *(*workload)(void *context, uint32_t seed, GError **error);

    /* Called very often, with the finished share of all the runs. May be NULL. */
    void (*progress)(void *context, double share);

    void *context;
    bool with_timeline;
    GString *events; /* receives the event log of each run; may be NULL */
    GStrv set;       /* the settings that were changed, to be shown; may be NULL */
} Comparison;

/* Fails as ERROR_FAILED if a VM ever runs on two hosts. */
json_t *comparison_run(const Comparison *comparison, GError **error);

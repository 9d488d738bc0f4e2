/* Helpers for the policies' tests, which plan on cluster files written inline. */
#pragma once

#include "suite.h"

#include "model/plan.h"

/* Settings for a cluster file; `more` is further keys, each after a comma. */
#define PLAIN(more) "settings: {failover: 0" more "}\n"
#define POWERED(more) PLAIN(", power: {enabled: true, min_hosts_on: 1}" more)

/* One item of `hosts`, with 10 threads and 100 GiB, or of `vms`; `more` is further keys. */
#define HOST(name, more) "- {name: " name ", cpus: 10, memory: 100GiB, can_power: true" more "}\n"
#define VM(name, host, gib, cpu, more)                                                             \
    "- {name: " name ", host: " host ", vcpus: 1, memory: " #gib "GiB, cpu_used: " #cpu more "}\n"
#define WAITING(name, gib, cpu, more)                                                              \
    "- {name: " name ", vcpus: 1, memory: " #gib "GiB, cpu_used: " #cpu more "}\n"

Snapshot *policy_rig_parse(const char *cluster);
Plan *policy_rig_plan(const char *policy, const char *cluster);

/* Returns "+h3 web>h3 -h1" for: power on h3, migrate or start web there, power off h1. */
char *policy_rig_actions(const Plan *plan);

const char *policy_rig_reason(const Plan *plan, guint action);
const char *policy_rig_unresolved(const Plan *plan);

/* Returns the summary of `explain` for a host, joined by spaces. */
char *policy_rig_explain(const char *policy, const Plan *plan, int host);

#define assert_actions(plan, expected)                                                             \
    do {                                                                                           \
        g_autofree char *actions = policy_rig_actions(plan);                                       \
        ck_assert_str_eq(actions, expected);                                                       \
    } while (0)

#define assert_plans(policy, cluster, expected)                                                    \
    do {                                                                                           \
        g_autoptr(Plan) planned = policy_rig_plan(policy, cluster);                                \
        assert_actions(planned, expected);                                                         \
    } while (0)

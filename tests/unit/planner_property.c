/* What must hold of every plan of every policy. PLANNER_CLUSTERS=n tries more clusters. */
#include "base/strings.h"
#include "base/units.h"
#include "planner/explain.h"
#include "planner/policy_api.h"
#include "policies/policies.h"
#include "tests/unit/planner_world.h"
#include "tests/unit/suite.h"

#define CLUSTERS 1000
#define CLUSTERS_EXPLAINED 100
#define MOST_PLANS 20

static guint32 cluster_count(void)
{
    const char *asked = g_getenv("PLANNER_CLUSTERS");

    return asked ? (guint32)g_ascii_strtoull(asked, NULL, 10) : CLUSTERS;
}

static Snapshot *cluster_for(guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);

    return world_random(rand);
}

static Snapshot *unlike_cluster_for(guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    Snapshot *world = world_random(rand);

    world_add_hardware(world, rand);
    return world;
}

/* Its first host has been fenced. */
static Snapshot *fenced_cluster_for(guint32 seed)
{
    Snapshot *world = seed % 2 ? cluster_for(seed) : unlike_cluster_for(seed);

    world->hosts[0].state = HOST_OFF;
    replace_text(&world->hosts[0].stay_off, "it was fenced");
    for (int n = 0; n < world->vm_count; n++) {
        Vm *vm = &world->vms[n];

        if (vm->host == 0 || vm->migrating_to == 0)
            vm->migrating_to = NO_HOST;
        if (vm->host != 0)
            continue;
        vm->host = NO_HOST;
        vm->state = VM_RUNNING;
        vm->lost = true;
        vm->cooldown_ms = 0;
        vm->spec->priority = n % 3 - 1;
    }
    return world;
}

static void learn(Vm *vm, GRand *rand, int64_t wall_ms)
{
    int64_t hours = g_rand_int_range(rand, 0, 72), peak = g_rand_int_range(rand, 0, 4);
    double noise = g_rand_double(rand), swing = g_rand_double(rand);

    for (int64_t ms = wall_ms - hours * HOUR_MS; ms < wall_ms; ms += CYCLE_SLOT_MS) {
        double share = 1 + noise * g_rand_double_range(rand, -1, 1) +
                       (ms / (6 * HOUR_MS) % 4 == peak ? swing : 0);

        forecast_observe(&vm->forecast, ms, CYCLE_SLOT_MS, share * vm->cpu_used,
                         vm->memory_used_bytes);
    }
}

/* With the forecasts and dirty rates that only `auto` reads. */
static Snapshot *watched_cluster_for(guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    Snapshot *world = world_random(rand);

    world->wall_ms = 100 * DAY_MS + g_rand_int_range(rand, 0, 24) * HOUR_MS;
    for (int n = 0; n < world->vm_count; n++) {
        if (world->vms[n].host == NO_HOST)
            continue;
        learn(&world->vms[n], rand, world->wall_ms);
        if (g_rand_int_range(rand, 0, 4) == 0)
            world->vms[n].dirty_bytes_per_s = g_rand_double_range(rand, 0, 2e9);
    }
    return world;
}

/* With more priorities than there are levels, and with reservations. */
static Snapshot *ranked_cluster_for(guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    Snapshot *world = seed % 2 ? cluster_for(seed) : watched_cluster_for(seed);

    for (int n = 0; n < world->vm_count; n++) {
        VmSpec *spec = world->vms[n].spec;

        spec->priority = g_rand_int_range(rand, -1, seed % 3 ? 2 : 20);
        if (g_rand_int_range(rand, 0, 3) == 0) {
            spec->reserved_cpu = g_rand_double_range(rand, 0, spec->vcpus);
            spec->reserved_memory_bytes = spec->memory_bytes / g_rand_int_range(rand, 1, 4);
        }
    }
    return world;
}

static char *recheck_fault(const Plan *plan)
{
    g_autoptr(Recheck) recheck = recheck_new(plan->snapshot);
    g_autoptr(GError) error = NULL;

    for (guint n = 0; n < plan->actions->len; n++)
        if (!recheck_admit(recheck, &g_array_index(plan->actions, Action, n), RECHECK_AS_DONE,
                           &error))
            return g_strdup_printf("action %u fails its recheck: %s", n + 1, error->message);
    return NULL;
}

static Snapshot *carry_out(const Plan *plan, const Policy *policy, guint32 seed)
{
    g_autofree char *fault = NULL;
    Snapshot *after = world_after(plan, &fault);

    if (!fault)
        fault = world_unreported(after, plan);
    if (!fault)
        fault = recheck_fault(plan);
    if (fault)
        world_fail(plan, policy->name, seed, fault);
    return after;
}

/* Returns how many actions the first plan had. */
static guint settle(const Policy *policy, Snapshot *(*make)(guint32), guint32 seed)
{
    g_autoptr(Snapshot) world = make(seed);
    g_autoptr(Plan) first = planner_plan(world, policy);
    g_autoptr(Plan) plan = plan_ref(first);
    bool in_one = !policy->one_pass && world->settings->max_moves == NO_LIMIT;

    for (int plans = 1;; plans++) {
        g_autoptr(Snapshot) after = carry_out(plan, policy, seed);

        if (plan->actions->len == 0)
            return first->actions->len;
        if (plans > (in_one ? 1 : MOST_PLANS))
            world_fail(first, policy->name, seed, "the cluster does not settle");
        plan_unref(plan);
        plan = planner_plan(after, policy);
    }
}

START_TEST(every_policy_is_safe_and_settles)
{
    g_autofree const char **names = policies_names();

    for (const char **name = names; *name; name++) {
        guint actions = 0;

        for (guint32 seed = 0; seed < cluster_count(); seed++)
            actions += settle(policies_find(*name, NULL), cluster_for, seed);
        ck_assert_uint_gt(actions, cluster_count() / 2);
    }
}

START_TEST(every_policy_respects_hugepages_pinning_and_physical_memory)
{
    g_autofree const char **names = policies_names();

    for (const char **name = names; *name; name++) {
        guint actions = 0;

        for (guint32 seed = 0; seed < cluster_count() / 2; seed++)
            actions += settle(policies_find(*name, NULL), unlike_cluster_for, seed);
        ck_assert_uint_gt(actions, cluster_count() / 8);
    }
}

START_TEST(every_policy_restarts_lost_vms_safely)
{
    g_autofree const char **names = policies_names();

    for (const char **name = names; *name; name++) {
        guint actions = 0;

        for (guint32 seed = 0; seed < cluster_count() / 4; seed++)
            actions += settle(policies_find(*name, NULL), fenced_cluster_for, seed);
        ck_assert_uint_gt(actions, cluster_count() / 8);
    }
}

START_TEST(every_policy_is_safe_and_settles_with_priorities_and_reservations)
{
    g_autofree const char **names = policies_names();

    for (const char **name = names; *name; name++) {
        guint actions = 0;

        for (guint32 seed = 0; seed < cluster_count() / 16; seed++)
            actions += settle(policies_find(*name, NULL), ranked_cluster_for, seed);
        ck_assert_uint_gt(actions, cluster_count() / 32);
    }
}

START_TEST(auto_is_safe_and_settles_with_what_it_has_learnt)
{
    guint actions = 0;

    for (guint32 seed = 0; seed < cluster_count(); seed++)
        actions += settle(policies_find("auto", NULL), watched_cluster_for, seed);
    ck_assert_uint_gt(actions, cluster_count() / 2);
}

/* Contention is measured again after a move, so a second plan is not checked. */
START_TEST(auto_is_safe_under_contention)
{
    const Policy *policy = policies_find("auto", NULL);
    int relieved = 0;

    for (guint32 seed = 0; seed < cluster_count(); seed++) {
        g_autoptr(Snapshot) world = cluster_for(seed);
        g_autofree char *fault = NULL;

        world->hosts[0].cpu_pressure = seed % 2 ? 0.4 : 0;
        world->hosts[0].memory_pressure = seed % 2 ? 0 : 0.2;

        g_autoptr(Plan) plan = planner_plan(world, policy);
        g_autoptr(Snapshot) after = world_after(plan, &fault);

        if (!fault)
            fault = recheck_fault(plan);
        if (fault)
            world_fail(plan, policy->name, seed, fault);
        for (guint n = 0; n < plan->actions->len; n++)
            relieved += !!strstr(g_array_index(plan->actions, Action, n).reason, "contended");
    }
    ck_assert_int_gt(relieved, cluster_count() / 20);
}

static void assert_is_whole(const Explanation *explanation)
{
    bool whole = explanation->summary->len > 0;

    for (guint n = 0; n < explanation->summary->len; n++)
        whole &= g_str_has_suffix(explanation->summary->pdata[n], ".") &&
                 !strstr(explanation->summary->pdata[n], "(null)");
    for (guint n = 0; n < explanation->candidates->len; n++) {
        const char *text = g_array_index(explanation->candidates, Candidate, n).text;
        whole &= *text && !strstr(text, "(null)");
    }
    ck_assert(whole);
}

START_TEST(every_policy_explains_every_vm_and_host)
{
    g_autofree const char **names = policies_names();

    for (const char **name = names; *name; name++) {
        const Policy *policy = policies_find(*name, NULL);

        for (guint32 seed = 0; seed < CLUSTERS_EXPLAINED; seed++) {
            g_autoptr(Snapshot) world = seed % 2 ? cluster_for(seed) : unlike_cluster_for(seed);
            g_autoptr(Plan) plan = planner_plan(world, policy);

            for (int n = 0; n < world->host_count + world->vm_count; n++) {
                g_autoptr(Explanation) explanation =
                    n < world->host_count ? explain_host(plan, policy, n)
                                          : explain_vm(plan, policy, n - world->host_count);
                assert_is_whole(explanation);
            }
        }
    }
}

SUITE(planner_property, every_policy_is_safe_and_settles,
      every_policy_respects_hugepages_pinning_and_physical_memory,
      every_policy_restarts_lost_vms_safely, auto_is_safe_and_settles_with_what_it_has_learnt,
      every_policy_is_safe_and_settles_with_priorities_and_reservations,
      auto_is_safe_under_contention, every_policy_explains_every_vm_and_host)

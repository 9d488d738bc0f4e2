/* Clusters large enough for a search to reach its budget. Work is counted, never timed. */
#include "base/units.h"
#include "planner/policy_api.h"
#include "tests/unit/planner_world.h"
#include "tests/unit/suite.h"

static int64_t work_done;

static void note_work(Ledger *ledger)
{
    work_done = ledger->work;
}

static const Policy COUNTING = {.name = "counting", .report = note_work};

static Snapshot *empty_cluster(int failover)
{
    g_autoptr(Settings) settings = settings_new();

    settings->failover = failover;
    settings->thresholds.of[RESOURCE_MEMORY].high = 1;
    return snapshot_new(settings, 0, 0);
}

/* A new host, with `count` VMs of one size. */
static int add_host(Snapshot *world, int gib, int count, int vm_gib)
{
    world_add_host(world, 64, gib);
    for (int n = 0; n < count; n++)
        world_add_vm(world, world->host_count - 1, vm_gib);
    return world->host_count - 1;
}

/* Adds a rule whose members are the last `count` VMs. */
static Rule *add_rule(Snapshot *world, RuleType type, int count)
{
    g_autofree char *name = g_strdup_printf("r%u", world->rules->len);
    Rule *rule = rule_new(name, type);

    rule->vms = g_new0(char *, count + 1);
    for (int n = 0; n < count; n++)
        rule->vms[n] = g_strdup(world->vms[world->vm_count - 1 - n].spec->name);
    g_ptr_array_add(world->rules, rule);
    return rule;
}

static const char *why_unresolved(const Plan *plan, const char *subject)
{
    for (guint n = 0; n < plan->unresolved->len; n++)
        if (g_str_equal(g_array_index(plan->unresolved, Unresolved, n).subject, subject))
            return g_array_index(plan->unresolved, Unresolved, n).reason;
    return NULL;
}

static Plan *plan_safely(Snapshot *world)
{
    Plan *plan = planner_plan(world, &COUNTING);
    g_autoptr(Recheck) recheck = recheck_new(world);
    bool safe = true;

    for (guint n = 0; n < plan->actions->len; n++)
        safe &=
            recheck_admit(recheck, &g_array_index(plan->actions, Action, n), RECHECK_AS_DONE, NULL);
    ck_assert(safe);
    return plan;
}

/*
 * Hosts with 2 GiB free and VMs of 3 GiB and more. There is enough memory in total, but no VM can
 * move, and only a long search can prove that.
 */
static void add_gridlock(Snapshot *world, int host_count)
{
    for (int n = 0; n < host_count; n++) {
        int host = add_host(world, 30, 4, 3);

        for (int i = 0; i < 4; i++)
            world_add_vm(world, host, 4);
    }
}

/* Two hosts of 128 threads, where a VM of 128 vCPUs fits after one eviction. */
static void add_wide_hosts(Snapshot *world)
{
    for (int n = 0; n < 2; n++) {
        int host = add_host(world, 4, 1, 2);

        world->hosts[host].spec->cpus = 128;
        world->vms[world->vm_count - 1].spec->vcpus = 128;
    }
}

static const char *add_wide_vm(Snapshot *world, int host)
{
    VmSpec *spec = world_add_vm(world, host, 4)->spec;

    spec->vcpus = 128;
    return spec->name;
}

static void add_unsatisfiable_rules(Snapshot *world, int count)
{
    for (int n = 0; n < count; n++) {
        add_host(world, 20, 2, 10);
        add_rule(world, RULE_APART, 2);
    }
}

START_TEST(rules_that_cannot_be_kept_do_not_starve_a_start)
{
    g_autoptr(Snapshot) world = empty_cluster(0);

    add_gridlock(world, 40);
    add_unsatisfiable_rules(world, 6);
    add_wide_hosts(world);

    const char *waiting = add_wide_vm(world, NO_HOST);
    g_autoptr(Plan) plan = plan_safely(world);
    ck_assert_pstr_eq(why_unresolved(plan, waiting), NULL);
    ck_assert_uint_eq(plan->unresolved->len, 6);
}

START_TEST(rules_that_cannot_be_kept_do_not_starve_another)
{
    g_autoptr(Snapshot) world = empty_cluster(0);

    add_gridlock(world, 40);
    add_unsatisfiable_rules(world, 6);
    add_wide_hosts(world);

    int host = add_host(world, 8, 0, 0);
    world->hosts[host].spec->cpus = 128;
    add_wide_vm(world, host);
    add_wide_vm(world, host);

    const Rule *last = add_rule(world, RULE_APART, 2);
    g_autoptr(Plan) plan = plan_safely(world);
    ck_assert_pstr_eq(why_unresolved(plan, last->name), NULL);
    assert_contains(why_unresolved(plan, "r0"), "the search stopped at its budget");
}

/* The same holds for VMs that wait and for VMs that must leave. */
START_TEST(vms_that_fit_nowhere_do_not_starve_another)
{
    for (int draining = 0; draining <= 1; draining++) {
        g_autoptr(Snapshot) world = empty_cluster(0);
        int home = draining ? add_host(world, 1024, 0, 0) : NO_HOST;
        const char *first = NULL;

        if (draining)
            world->hosts[home].state = HOST_MAINTENANCE;
        add_gridlock(world, 40);
        add_wide_hosts(world);
        for (int n = 0; n < 24; n++) {
            const char *name = world_add_vm(world, home, 10)->spec->name;
            first = first ? first : name;
        }

        const char *last = add_wide_vm(world, home);
        g_autoptr(Plan) plan = plan_safely(world);
        ck_assert_pstr_eq(why_unresolved(plan, last), NULL);
        assert_contains(why_unresolved(plan, first), "the search stopped at its budget");
        ck_assert_ptr_null(strstr(why_unresolved(plan, first), "cannot"));
    }
}

START_TEST(what_is_proved_impossible_is_not_blamed_on_the_budget)
{
    g_autoptr(Snapshot) world = empty_cluster(0);

    add_gridlock(world, 40);

    const char *name = world_add_vm(world, NO_HOST, 31)->spec->name;
    g_autoptr(Plan) plan = plan_safely(world);
    assert_contains(why_unresolved(plan, name),
                    "cannot start: v320 needs 31 GiB, and h0, h1, h2 and 37 other");
}

START_TEST(a_drain_evicts_as_many_vms_as_it_takes)
{
    static const struct {
        int hosts, host_gib, residents, resident_gib, outgoing, outgoing_gib;
    } cases[] = {
        {200, 64, 30, 2, 24, 20},  /* many VMs that each need several evictions */
        {40, 128, 124, 1, 1, 120}, /* one that needs over a hundred */
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Snapshot) world = empty_cluster(0);
        int drained = add_host(world, 1024, cases[i].outgoing, cases[i].outgoing_gib);

        world->hosts[drained].state = HOST_MAINTENANCE;
        for (int n = 0; n < cases[i].hosts; n++)
            add_host(world, cases[i].host_gib, cases[i].residents, cases[i].resident_gib);

        g_autoptr(Plan) plan = plan_safely(world);
        int evictions = (cases[i].outgoing_gib - cases[i].host_gib) / cases[i].resident_gib +
                        cases[i].residents;
        ck_assert_uint_eq(plan->unresolved->len, 0);
        ck_assert_uint_eq(plan->actions->len, cases[i].outgoing * (evictions + 1));
    }
}

START_TEST(a_group_that_fits_nowhere_is_given_up_soon)
{
    for (int fixed_gib = 0; fixed_gib <= 100; fixed_gib += 100) {
        g_autoptr(Snapshot) world = empty_cluster(0);
        int members = fixed_gib > 0 ? 120 : 210;

        for (int n = 0; n < 20; n++) {
            add_host(world, 200, 1, MAX(fixed_gib, 1));
            world->vms[n].spec->movable = MOVABLE_NEVER;
        }
        for (int n = 0; n < members; n++)
            world_add_vm(world, n % 20, 1);
        add_rule(world, RULE_TOGETHER, members);

        g_autoptr(Plan) plan = plan_safely(world);
        ck_assert_uint_eq(plan->actions->len, 0);
        assert_contains(why_unresolved(plan, "r0"), "no host can take them all");
        ck_assert_int_lt(work_done, 3000000);
    }
}

START_TEST(a_long_queue_fills_all_but_the_failover_capacity)
{
    g_autoptr(Snapshot) world = empty_cluster(1);
    int started_gib = 0;

    for (int n = 0; n < 100; n++) {
        int large = n % 7, host = add_host(world, 128, large, 16);

        for (int i = 0; i < 14 - 2 * large; i++)
            world_add_vm(world, host, 8);
    }
    for (int n = 0; n < 600; n++)
        world_add_vm(world, NO_HOST, 2 << n % 4);

    g_autoptr(Plan) plan = plan_safely(world);
    for (guint n = 0; n < plan->actions->len; n++) {
        const Action *action = &g_array_index(plan->actions, Action, n);

        if (action->type == ACTION_START)
            started_gib += (int)(world->vms[action->vm].spec->memory_bytes / GIB);
    }
    ck_assert_int_le(started_gib, 100 * 16 - 128);
    ck_assert_int_ge(started_gib, 100 * 16 - 2 * 128);
    ck_assert_int_lt(work_done, 40000000);
}

SUITE(planner_budget, rules_that_cannot_be_kept_do_not_starve_a_start,
      rules_that_cannot_be_kept_do_not_starve_another, vms_that_fit_nowhere_do_not_starve_another,
      what_is_proved_impossible_is_not_blamed_on_the_budget, a_drain_evicts_as_many_vms_as_it_takes,
      a_group_that_fits_nowhere_is_given_up_soon, a_long_queue_fills_all_but_the_failover_capacity)

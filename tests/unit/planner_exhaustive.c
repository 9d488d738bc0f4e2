/* Compares the planner's bounded searches with exhaustive search, on small clusters. */
#include "base/units.h"
#include "planner/planner.h"
#include "policies/policies.h"
#include "tests/unit/planner_world.h"
#include "tests/unit/suite.h"

#define CLUSTERS 1500
#define NO_WAY G_MAXINT

typedef bool (*Goal)(const Snapshot *world);

static int below(GRand *rand, int end)
{
    return g_rand_int_range(rand, 0, end);
}

/* Memory is the only constraint: hosts are filled at random, most of them almost fully. */
static Snapshot *tight_cluster(GRand *rand, int host_count, int most_vms, int failover)
{
    g_autoptr(Settings) settings = settings_new();

    settings->failover = failover;
    settings->thresholds.of[RESOURCE_MEMORY].high = 1;

    Snapshot *world = snapshot_new(settings, host_count, most_vms);
    while (world->host_count < host_count)
        world_add_host(world, 4, 8 + 2 * below(rand, 4));
    for (int n = 0; n < most_vms || world->vm_count == 0; n++) {
        int host = below(rand, host_count), gib = 1 + below(rand, failover ? 5 : 7);

        if (world_room_bytes(world, host) >= gib * GIB)
            world_add_vm(world, host, gib);
    }
    return world;
}

static int violations(const Snapshot *world)
{
    return world->rules->len > 0 ? world_violations(world, world->rules->pdata[0]) : 0;
}

static bool is_under(const Snapshot *world, RuleType type, int vm)
{
    const Rule *rule = world->rules->len > 0 ? world->rules->pdata[0] : NULL;

    return rule && rule->type == type && rule_has_member(rule, world->vms[vm].spec);
}

/* A bit set of the VM and those on its host that share its together rule. */
static unsigned group_of(const Snapshot *world, int vm)
{
    unsigned group = 1U << vm;

    for (int other = 0; is_under(world, RULE_TOGETHER, vm) && other < world->vm_count; other++)
        if (is_under(world, RULE_TOGETHER, other) && world->vms[other].host == world->vms[vm].host)
            group |= 1U << other;
    return group;
}

static void put(Snapshot *world, unsigned group, int host)
{
    for (int vm = 0; vm < world->vm_count; vm++)
        if (group >> vm & 1)
            world->vms[vm].host = host;
}

static bool violates_anti_affinity(const Snapshot *world, int vm)
{
    for (int other = 0; is_under(world, RULE_APART, vm) && other < world->vm_count; other++)
        if (other != vm && is_under(world, RULE_APART, other) &&
            world->vms[other].host == world->vms[vm].host)
            return true;
    return false;
}

/* Whether the goal is within so many safe moves, of different VMs. There is at most one rule. */
static bool is_within(Snapshot *world, Goal goal, int moves, unsigned moved)
{
    bool found = goal(world);
    int before = violations(world);

    for (int vm = 0; vm < world->vm_count && !found; vm++) {
        unsigned group = group_of(world, vm);
        int home = world->vms[vm].host, left = moves - __builtin_popcount(group);

        for (int to = 0; to < world->host_count && left >= 0 && !found && !(moved & group); to++) {
            if (to == home || world->hosts[to].state != HOST_UP)
                continue;
            put(world, group, to);
            found = world_room_bytes(world, to) >= 0 && !violates_anti_affinity(world, vm) &&
                    violations(world) <= before && is_within(world, goal, left, moved | group);
            put(world, group, home);
        }
    }
    return found;
}

static int fewest_moves(Snapshot *world, Goal goal, int most)
{
    for (int moves = 0; moves <= most; moves++)
        if (is_within(world, goal, moves, 0))
            return moves;
    return NO_WAY;
}

typedef struct {
    int possible; /* clusters in which the goal takes a move or more */
    int missed;
    int longer;
} Tally;

static void compare(Snapshot *world, Goal goal, int most, guint32 seed, Tally *tally)
{
    int fewest = fewest_moves(world, goal, most);
    g_autoptr(Plan) plan = planner_plan(world, policies_find("none", NULL));
    g_autofree char *fault = NULL;
    g_autoptr(Snapshot) after = world_after(plan, &fault);

    if (fault || (fewest == 0 && plan->actions->len > 0))
        world_fail(plan, "none", seed, fault ? fault : "moves needlessly");
    if (fewest == 0 || fewest == NO_WAY)
        return;
    tally->possible++;
    tally->missed += !goal(after);
    tally->longer += goal(after) && (int)plan->actions->len > fewest;
}

static void assert_is_exact(const Tally *tally)
{
    ck_assert_int_gt(tally->possible, CLUSTERS / 50);
    ck_assert_msg(tally->missed == 0 && tally->longer == 0, "of %d, %d missed and %d longer",
                  tally->possible, tally->missed, tally->longer);
}

static bool keeps_rule(const Snapshot *world)
{
    return violations(world) == 0;
}

static bool is_drained(const Snapshot *world)
{
    for (int vm = 0; vm < world->vm_count; vm++)
        if (world->vms[vm].host == 0)
            return false;
    return true;
}

START_TEST(drains_take_the_fewest_moves)
{
    Tally tally = {0};

    for (guint32 seed = 0; seed < CLUSTERS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = tight_cluster(rand, 3 + below(rand, 2), 7, 0);

        world->hosts[0].state = HOST_MAINTENANCE;
        compare(world, is_drained, 5, seed, &tally);
    }
    assert_is_exact(&tally);
}

START_TEST(repairs_take_the_fewest_moves)
{
    Tally tally = {0};

    for (guint32 seed = 0; seed < CLUSTERS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = tight_cluster(rand, 2 + below(rand, 3), 8, 0);

        world_add_random_rule(world, rand);
        compare(world, keeps_rule, 3, seed, &tally);
    }
    assert_is_exact(&tally);
}

START_TEST(failover_capacity_is_restored_in_the_fewest_moves)
{
    Tally tally = {0};

    for (guint32 seed = 0; seed < CLUSTERS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = tight_cluster(rand, 3 + below(rand, 2), 10, 1);

        compare(world, world_has_failover, 2, seed, &tally);
    }
    assert_is_exact(&tally);
}

START_TEST(failover_capacity_is_judged_exactly)
{
    int held = 0;

    for (guint32 seed = 0; seed < CLUSTERS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        int losses = 1 + below(rand, 3), spare = 1 + below(rand, 4);
        g_autoptr(Snapshot) world = tight_cluster(rand, losses + spare, 3 * spare, losses);

        for (int n = below(rand, 3); n > 0; n--)
            world_add_random_rule(world, rand);
        world->quiet = true;

        g_autoptr(Plan) plan = planner_plan(world, policies_find("none", NULL));
        if ((plan->failover_capacity == losses) != world_has_failover(world))
            world_fail(plan, "none", seed, "failover capacity is misjudged");
        held += plan->failover_capacity == losses;
    }
    ck_assert_int_gt(held, CLUSTERS / 5);
    ck_assert_int_lt(held, CLUSTERS * 4 / 5);
}

/* These hosts have spare memory, so that the bounds decide as often as the packings do. */
START_TEST(failover_capacity_is_judged_exactly_on_unlike_hosts)
{
    int held = 0;

    for (guint32 seed = 0; seed < CLUSTERS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Settings) settings = settings_new();
        g_autoptr(Snapshot) world = snapshot_new(settings, 8, 8);

        settings->failover = 1 + below(rand, 2);
        for (int n = 3 + below(rand, 6); n > 0; n--)
            world_add_host(world, 4, 24);
        for (int n = 1 + below(rand, 8); n > 0; n--)
            world_add_vm(world, below(rand, world->host_count), 1 + below(rand, 7));
        if (below(rand, 3) == 0)
            world_add_random_rule(world, rand);
        world_add_hardware(world, rand);
        world->quiet = true;

        g_autoptr(Plan) plan = planner_plan(world, policies_find("none", NULL));
        if ((plan->failover_capacity == settings->failover) != world_has_failover(world))
            world_fail(plan, "none", seed, "failover capacity is misjudged");
        held += plan->failover_capacity == settings->failover;
    }
    ck_assert_int_gt(held, CLUSTERS / 5);
    ck_assert_int_lt(held, CLUSTERS * 19 / 20);
}

SUITE(planner_exhaustive, drains_take_the_fewest_moves, repairs_take_the_fewest_moves,
      failover_capacity_is_restored_in_the_fewest_moves, failover_capacity_is_judged_exactly,
      failover_capacity_is_judged_exactly_on_unlike_hosts)

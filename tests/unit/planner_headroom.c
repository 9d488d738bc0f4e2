/* Capacity planning on random small clusters, against a search of every possibility. */
#include "base/strings.h"
#include "base/units.h"
#include "codec/cluster_file.h"
#include "planner/headroom/headroom.h"
#include "policies/policies.h"
#include "tests/unit/planner_world.h"
#include "tests/unit/suite.h"

#define SEEDS 300

static int between(GRand *rand, int least, int most)
{
    return g_rand_int_range(rand, least, most + 1);
}

/* The new VMs are named "new...", and some clusters have a rule for them. */
static void add_rule_for_new(Snapshot *world, GRand *rand)
{
    Rule *rule = rule_new("new", (RuleType)between(rand, 0, 3));

    strings_add(&rule->vms, "new*");
    if (rule->type == RULE_ONLY_ON || rule->type == RULE_NEVER_ON)
        strings_add(&rule->hosts.names, rule->type == RULE_ONLY_ON ? "h[012]" : "h0");
    if (rule->type == RULE_APART && g_rand_boolean(rand))
        rule->across = g_strdup("rack");
    g_ptr_array_add(world->rules, rule);
}

static Snapshot *random_cluster(GRand *rand)
{
    g_autoptr(Settings) settings = settings_new();
    Snapshot *world = snapshot_new(settings, 0, 0);

    settings->failover = between(rand, 0, 5) == 0 ? 2 * between(rand, 0, 1) : 1;
    settings->vcpus_per_thread = between(rand, 0, 4) == 0;
    settings->thresholds.of[RESOURCE_MEMORY].high = g_rand_boolean(rand) ? 1 : 0.9;
    for (int count = between(rand, 3, 4); count > 0; count--) {
        Host *host = world_add_host(world, between(rand, 3, 5), between(rand, 10, 18));

        strings_add(&host->spec->labels, g_rand_boolean(rand) ? "rack=a" : "rack=b");
    }
    for (int count = between(rand, 2, 5); count > 0; count--) {
        int host = between(rand, 0, world->host_count - 1), gib = between(rand, 1, 8);

        if (world_room_bytes(world, host) > (gib + 1) * GIB)
            world_add_vm(world, host, gib);
    }
    if (between(rand, 0, 3) == 0)
        world_add_random_rule(world, rand);
    if (between(rand, 0, 2) == 0)
        add_rule_for_new(world, rand);
    return world;
}

static int add_new_vm(Snapshot *world, int host, int gib)
{
    VmSpec *spec = world_add_vm(world, host, gib)->spec;

    g_free(spec->name);
    spec->name = g_strdup_printf("new%d", world->vm_count);
    return world->vm_count - 1;
}

static bool is_within_limits(const Snapshot *world, int host)
{
    int vcpus = 0;

    for (int vm = 0; vm < world->vm_count; vm++)
        vcpus += world->vms[vm].host == host;
    for (guint r = 0; r < world->rules->len; r++) {
        const Rule *rule = world->rules->pdata[r];

        if (g_str_equal(rule->name, "new") && world_violations(world, rule) > 0)
            return false;
    }
    return world_room_bytes(world, host) >= 0 && !world_is_overloaded(world, host, false) &&
           (world->settings->vcpus_per_thread == 0 || vcpus <= world->hosts[host].spec->cpus);
}

static int most_new_vms(Snapshot *world, int first_host, int gib)
{
    int most = 0;

    for (int host = first_host; host < world->host_count; host++) {
        add_new_vm(world, host, gib);
        if (is_within_limits(world, host) && world_has_failover(world)) {
            int count = 1 + most_new_vms(world, host, gib);

            most = MAX(most, count);
        }
        vm_clear(&world->vms[--world->vm_count]);
    }
    return most;
}

static void assert_equal(const Snapshot *world, guint32 seed, int64_t found, int expected)
{
    if (found != expected)
        ck_abort_msg("seed %u: %d and not %d in\n%s", seed, (int)found, expected,
                     cluster_file_write(world, SYNTAX_YAML));
}

START_TEST(the_count_of_new_vms_is_the_highest_possible)
{
    int limited_by_failover = 0;

    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = random_cluster(rand);
        int gib = between(rand, 3, 6), expected = most_new_vms(world, 0, gib);
        int vm = add_new_vm(world, NO_HOST, gib);
        g_auto(Headroom) headroom = headroom_measure(world, vm);

        assert_equal(world, seed, headroom.count, expected);
        assert_equal(world, seed, headroom.at_most, expected);
        limited_by_failover += expected > 0 && expected < headroom.without_failover;
    }
    ck_assert_int_gt(limited_by_failover, SEEDS / 3);
}

START_TEST(as_many_can_be_placed_as_fit_and_no_more)
{
    for (guint32 seed = 1; seed <= SEEDS / 3; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = random_cluster(rand);
        int gib = between(rand, 3, 6), fit = most_new_vms(world, 0, gib), first = world->vm_count;

        if (fit == 0)
            continue;
        while (world->vm_count < first + fit)
            add_new_vm(world, NO_HOST, gib);

        g_autoptr(Plan) plan = headroom_place(world, policies_find("auto", NULL), first, NULL);
        g_autofree char *fault = NULL;
        assert_equal(world, seed, plan ? plan->actions->len : 0, fit);

        g_autoptr(Snapshot) after = world_after(plan, &fault);
        ck_assert_msg(after && world_has_failover(after), "seed %u: %s", seed, fault);
        add_new_vm(world, NO_HOST, gib);
        ck_assert_ptr_null(headroom_place(world, policies_find("auto", NULL), first, NULL));
    }
}

START_TEST(the_count_of_losses_is_the_highest_possible)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = random_cluster(rand);
        bool exact;
        int losses = headroom_losses(world, &exact);

        for (world->settings->failover = 1; world_has_failover(world);)
            world->settings->failover++;
        assert_equal(world, seed, losses, world->settings->failover - 1);
        ck_assert(exact);
    }
}

/* Whether the VMs from `vm` on that are on excluded hosts can all go to the others. */
static bool can_rehome(Snapshot *world, int vm)
{
    if (vm == world->vm_count)
        return world_has_failover(world);

    int home = world->vms[vm].host;
    bool done = false;

    if (world->hosts[home].state == HOST_UP)
        return can_rehome(world, vm + 1);
    for (int host = 0; host < world->host_count && !done; host++) {
        world->vms[vm].host = host;
        done = world->hosts[host].state == HOST_UP && is_within_limits(world, host) &&
               can_rehome(world, vm + 1);
    }
    world->vms[vm].host = home;
    return done;
}

static bool can_retire(Snapshot *world, unsigned hosts)
{
    for (int host = 0; host < world->host_count; host++)
        world->hosts[host].state = hosts >> host & 1 ? HOST_EXCLUDED : HOST_UP;
    return hosts == 0 || can_rehome(world, 0);
}

START_TEST(the_hosts_to_retire_can_go_and_are_the_most_that_can)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = random_cluster(rand);
        unsigned chosen = 0;
        int most = 0;

        g_ptr_array_set_size(world->rules, 0);

        g_autoptr(GArray) hosts = headroom_retire(world, (double[RESOURCE_COUNT]){0});

        for (guint n = 0; n < hosts->len; n++)
            chosen |= 1U << g_array_index(hosts, int, n);
        ck_assert_msg(can_retire(world, chosen), "seed %u", seed);
        for (unsigned set = 0; set + 1 < 1U << world->host_count; set++)
            if (__builtin_popcount(set) > most && can_retire(world, set))
                most = __builtin_popcount(set);
        can_retire(world, 0);
        assert_equal(world, seed, hosts->len, most);
    }
}

SUITE(planner_headroom, the_count_of_new_vms_is_the_highest_possible,
      as_many_can_be_placed_as_fit_and_no_more, the_count_of_losses_is_the_highest_possible,
      the_hosts_to_retire_can_go_and_are_the_most_that_can)

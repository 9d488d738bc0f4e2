/* Compares the index of rules' names and globs with matching each rule against each VM. */
#include "planner/ledger/affinity.h"
#include "tests/unit/planner_world.h"
#include "tests/unit/suite.h"

static char *random_text(GRand *rand, const char *const *parts, int part_count)
{
    GString *text = g_string_new(NULL);

    for (int n = g_rand_int_range(rand, 1, 6); n > 0; n--)
        g_string_append(text, parts[g_rand_int_range(rand, 0, part_count)]);
    return g_string_free(text, false);
}

static Snapshot *random_cluster(GRand *rand)
{
    static const char *const letters[] = {"a", "b", "a", "b", "é", "]", "[", "*", "\\"};
    static const char *const syntax[] = {"a", "b", "ab",   "é",    "*",    "*",  "?",
                                         "[", "]", "[ab]", "[!a]", "[]a]", "\\", "[[:alpha:]]"};
    g_autoptr(Settings) settings = settings_new();
    Snapshot *world = snapshot_new(settings, 0, 0);

    for (int n = 0; n < 60; n++) {
        VmSpec *spec = world_add_vm(world, NO_HOST, 1)->spec;

        g_free(spec->name);
        spec->name = random_text(rand, letters, G_N_ELEMENTS(letters));
    }
    for (int n = 0; n < 30; n++) {
        Rule *rule = rule_new("r", RULE_APART);

        rule->vms = g_new0(char *, 3);
        for (int i = 0; i < 2; i++)
            rule->vms[i] = random_text(rand, syntax, G_N_ELEMENTS(syntax));
        g_ptr_array_add(world->rules, rule);
    }
    return world;
}

START_TEST(every_member_is_found_once)
{
    int members = 0;

    for (guint32 seed = 0; seed < 100; seed++) {
        g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
        g_autoptr(Snapshot) world = random_cluster(rand);
        RuleSet *rules = affinity_new(world);

        for (int r = 0; r < rules->count; r++) {
            const Rule *rule = rules->all[r].rule;
            guint count = 0;

            for (int vm = 0; vm < world->vm_count; vm++) {
                bool is_member = rule_has_member(rule, world->vms[vm].spec);

                if (affinity_is_member(rules, r, vm) != is_member)
                    ck_abort_msg("%s, under %s and %s", world->vms[vm].spec->name, rule->vms[0],
                                 rule->vms[1]);
                count += is_member;
            }
            ck_assert_uint_eq(rules->all[r].members->len, count);
            members += (int)count;
        }
        affinity_free(rules);
    }
    ck_assert_int_gt(members, 5000);
}

SUITE(planner_members, every_member_is_found_once)

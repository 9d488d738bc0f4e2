/* Tests the checks that are made on each action just before it runs. */
#include "base/error.h"
#include "codec/cluster_file.h"
#include "planner/ledger/affinity.h"
#include "planner/planner.h"
#include "tests/unit/suite.h"

enum {
    H1,
    H2,
    H3,
    H4
};
enum {
    A,
    B,
    C,
    BUSY
};

static Recheck *recheck_on(const char *more)
{
    g_autofree char *text =
        g_strconcat("hosts:\n"
                    "  - {name: h1, cpus: 4, memory: 16GiB, can_power: true}\n"
                    "  - {name: h2, cpus: 4, memory: 16GiB, can_power: true}\n"
                    "  - {name: h3, cpus: 4, memory: 16GiB, can_power: true}\n"
                    "  - {name: h4, cpus: 4, memory: 16GiB, can_power: true, state: off}\n"
                    "vms:\n"
                    "  - {name: a, host: h1, vcpus: 1, memory: 10GiB, cooldown: 5m}\n"
                    "  - {name: b, host: h2, vcpus: 1, memory: 10GiB}\n"
                    "  - {name: c, host: h2, vcpus: 1, memory: 1GiB}\n"
                    "  - {name: busy, host: h2, vcpus: 4, memory: 1GiB, cpu_used: 3.5}\n",
                    more, NULL);
    g_autoptr(Snapshot) snapshot = cluster_file_parse(text, NULL);

    ck_assert_ptr_nonnull(snapshot);
    return recheck_new(snapshot);
}

static Action move(int vm, int from, int to)
{
    return (Action){
        .type = ACTION_MIGRATE, .cause = CAUSE_BALANCE, .vm = vm, .from = from, .to = to};
}

static Action power(ActionType type, int host, Cause cause)
{
    return (Action){.type = type, .cause = cause, .vm = NO_VM, .from = NO_HOST, .to = host};
}

static bool admits(Recheck *recheck, Action action, RecheckEffect effect)
{
    return recheck_admit(recheck, &action, effect, NULL);
}

static void assert_refused(Recheck *recheck, Action action, const char *words)
{
    g_autoptr(GError) error = NULL;

    ck_assert(!recheck_admit(recheck, &action, RECHECK_AS_DONE, &error));
    ck_assert_int_eq(error->code, ERROR_REFUSED);
    assert_contains(error->message, words);
}

START_TEST(a_move_begun_holds_both_ends)
{
    g_autoptr(Recheck) recheck = recheck_on("rules: [{name: r, type: apart, vms: [a, c]}]");

    ck_assert(admits(recheck, move(A, H1, H3), RECHECK_AS_BEGUN));
    assert_refused(recheck, move(B, H2, H3), "h3 has 6 GiB left");
    assert_refused(recheck, move(B, H2, H1), "h1 has 6 GiB left");
    assert_refused(recheck, move(C, H2, H1), "rule r keeps c apart from a");
    assert_refused(recheck, move(A, H1, H3), "already on its way");
    assert_refused(recheck, power(ACTION_POWER_OFF, H1, CAUSE_OPERATOR), "still has 1 VM");
}

START_TEST(a_move_done_frees_its_source)
{
    g_autoptr(Recheck) recheck = recheck_on("");

    ck_assert(admits(recheck, move(A, H1, H3), RECHECK_AS_DONE));
    assert_refused(recheck, move(A, H1, H3), "no longer on h1");
    ck_assert(admits(recheck, move(B, H2, H1), RECHECK_AS_DONE));
}

START_TEST(a_reset_undoes_moves_and_power_actions)
{
    g_autoptr(Recheck) recheck = recheck_on("");

    ck_assert(admits(recheck, power(ACTION_POWER_ON, H4, CAUSE_OPERATOR), RECHECK_AS_DONE));
    ck_assert(admits(recheck, move(A, H1, H4), RECHECK_AS_DONE));
    recheck_reset(recheck);
    assert_refused(recheck, move(A, H1, H4), "h4 is off");
    ck_assert(!admits(recheck, move(B, H2, H1), RECHECK_AS_DONE));
    ck_assert(admits(recheck, move(A, H1, H3), RECHECK_AS_DONE));
}

START_TEST(a_waiver_counts_only_with_the_right_to_it)
{
    g_autoptr(Recheck) recheck = recheck_on("");
    Action action = move(BUSY, H2, H3);

    action.waivers = WAIVE_THRESHOLDS;
    assert_refused(recheck, action, "to 88%, above the high threshold of 80%");
    action.cause = CAUSE_RULE;
    ck_assert(admits(recheck, action, RECHECK_AS_DONE));
}

START_TEST(a_group_goes_one_member_at_a_time)
{
    g_autoptr(Recheck) recheck = recheck_on("rules: [{name: r, type: together, vms: [b, c]}]");

    ck_assert(admits(recheck, move(C, H2, H3), RECHECK_AS_BEGUN));
    ck_assert(admits(recheck, move(B, H2, H3), RECHECK_AS_BEGUN));
}

START_TEST(power_off_needs_failover_capacity)
{
    g_autoptr(Recheck) recheck = recheck_on("quiet: true");

    assert_refused(recheck, power(ACTION_POWER_OFF, H3, CAUSE_ENERGY), "not enabled");
    assert_refused(recheck, power(ACTION_POWER_OFF, H3, CAUSE_OPERATOR), "no failover capacity");
    assert_refused(recheck, move(A, H1, H4), "h4 is off");
    ck_assert(admits(recheck, power(ACTION_POWER_ON, H4, CAUSE_OPERATOR), RECHECK_AS_DONE));
    ck_assert(admits(recheck, power(ACTION_POWER_OFF, H3, CAUSE_OPERATOR), RECHECK_AS_DONE));
}

SUITE(planner_recheck, a_move_begun_holds_both_ends, a_move_done_frees_its_source,
      a_reset_undoes_moves_and_power_actions, a_waiver_counts_only_with_the_right_to_it,
      a_group_goes_one_member_at_a_time, power_off_needs_failover_capacity)

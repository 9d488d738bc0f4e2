/* Small runs of the real controller, with expected figures derived in the tests. */
#include "codec/cluster_file.h"
#include "control/interface/status.h"
#include "policies/policies.h"
#include "sim/simulation.h"
#include "sim/trace.h"
#include "tests/unit/suite.h"

#define HOST "cpus: 2, memory: 8GiB, watts: [100, 200]"
#define VM "vcpus: 2, memory: 1GiB"
#define assert_near(value, expected) ck_assert_double_eq_tol(value, expected, 1e-6)

typedef struct {
    Workload *workload;
    Simulation *simulation;
    Score *score;
} Run;

static void run_clear(Run *run)
{
    g_clear_pointer(&run->score, score_free);
    simulation_free(run->simulation);
    workload_free(run->workload);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static Run prepare(const char *policy, const char *cluster_text, const char *rows)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) cluster = cluster_file_parse(cluster_text, &error);
    g_autofree char *trace = g_strconcat("time,vm,cpu_used\n", rows, NULL);
    Workload *workload =
        cluster ? trace_parse("trace", trace, strlen(trace), cluster, &error) : NULL;

    ck_assert_msg(workload, "%s", error->message);
    return (Run){workload, .simulation = simulation_new(workload, policies_find(policy, NULL), 1)};
}

static const double *finish(Run *run)
{
    while (simulation_advance(run->simulation))
        continue;
    run->score = meter_score(run->simulation->meter);
    return run->score->of;
}

static const ActionRecord *action(const Run *run, guint index, ActionType type)
{
    const GArray *actions = run->simulation->world->actions;

    ck_assert_uint_lt(index, actions->len);
    ck_assert_int_eq(g_array_index(actions, ActionRecord, index).type, type);
    return &g_array_index(actions, ActionRecord, index);
}

/* h1 draws 150 W, then 200 W with one thread unserved; h2 idles at 100 W and h3 is off. */
START_TEST(energy_and_overload_are_integrated)
{
    g_auto(Run) run = prepare("none",
                              "hosts: [{name: h1, " HOST "}, {name: h2, " HOST "},\n"
                              "        {name: h3, state: off, " HOST "}]\n"
                              "vms: [{name: a, host: h1, " VM "}]",
                              "0,a,1\n3600,a,3\n");
    const double *score = finish(&run);

    assert_near(score[SCORE_ENERGY_KWH], 0.55);
    assert_near(score[SCORE_X_FLOOR], 0.55 / 0.4);
    assert_near(score[SCORE_OVERLOAD_PERCENT], 50);
    assert_near(score[SCORE_UNSERVED_PERCENT], 25);
    assert_near(score[SCORE_HOSTS_ON], 2);
    assert_near(score[SCORE_HOSTS_ACTIVE], 1);
    assert_near(score[SCORE_BALANCE_FACTOR], ((0.5 + 0.125) / 4 + (1.5 + 0.125) / 4) / 2);
    assert_near(run.score->slices[1].of[SLICE_KILOWATTS], 0.3);
    ck_assert(isnan(score[SCORE_MEAN_WAIT_S]));
}

START_TEST(the_first_hour_of_a_long_trace_is_not_scored)
{
    g_auto(Run) run = prepare("none",
                              "hosts: [{name: h1, " HOST "}]\n"
                              "vms: [{name: a, host: h1, " VM "}]",
                              "0,a,3\n3600,a,0\n7200,a,1\n");
    const double *score = finish(&run);

    assert_near(score[SCORE_ENERGY_KWH], 0.25);
    assert_near(score[SCORE_OVERLOAD_PERCENT], 0);
}

START_TEST(groups_have_their_own_mean_and_deviation)
{
    g_auto(Run) run = prepare("none",
                              "settings: {groups: [{name: g, hosts: [h1, h2]}]}\n"
                              "hosts: [{name: h1, " HOST "}, {name: h2, " HOST "},\n"
                              "        {name: h3, " HOST "}]\n"
                              "vms: [{name: a, host: h1, " VM "}, {name: b, host: h2, " VM "}]",
                              "0,a,0.4\n0,b,1.2\n");

    finish(&run);
    assert_near(run.score->groups[0].of[GROUP_CPU_PERCENT], 40);
    assert_near(run.score->groups[0].of[GROUP_CPU_DEVIATION_PERCENT], 20);
    assert_near(run.score->groups[0].of[GROUP_MEMORY_PERCENT], 12.5);
    assert_near(run.score->groups[0].of[GROUP_MEMORY_DEVIATION_PERCENT], 0);
}

#define BUSY_PAIR(more)                                                                            \
    "settings: {failover: 0, power: {enabled: true, min_hosts_on: 1},\n"                           \
    "           migration: {bandwidth: 64MiB/s}}\n"                                                \
    "hosts: [{name: h1, " HOST "}, {name: h2, state: off, can_power: true, " HOST "}]\n"           \
    "vms: [{name: a, host: h1, " VM more "}, {name: b, host: h1, " VM more "}]"
#define RISE "0,a,0.5\n0,b,0.5\n300,a,0.9\n300,b,0.9\n600,a,0.9\n900,a,0.9\n1200,a,0.9\n"

/* Load rises at 300 s and is reported at 600 s. h2 boots for 120 s, and a GiB takes 16 s. */
START_TEST(a_move_waits_for_the_sample_and_the_boot)
{
    g_auto(Run) run = prepare("balance", BUSY_PAIR(""), RISE);
    const double *score = finish(&run);
    double h1_joules = 300 * 150 + 436 * 190 + 764 * 145;
    double h2_joules = 120 * 100 + 16 * 104.5 + 764 * 145;

    ck_assert_int_eq(action(&run, 0, ACTION_POWER_ON)->began_ms, 600000);
    ck_assert_int_eq(action(&run, 1, ACTION_MIGRATE)->began_ms, 720000);
    ck_assert_int_eq(action(&run, 1, ACTION_MIGRATE)->done_ms, 736000);
    assert_near(score[SCORE_ENERGY_KWH], (h1_joules + h2_joules) / 3.6e6);
    assert_near(score[SCORE_MIGRATIONS], 1);
    assert_near(score[SCORE_POWER_ONS], 1);
    assert_near(score[SCORE_COPIED_TIB], 1.0 / 1024);
    assert_near(score[SCORE_MOST_MOVES], 1);
}

START_TEST(a_move_that_cannot_converge_is_aborted)
{
    g_auto(Run) run = prepare("first-fit", BUSY_PAIR(", dirty_bytes_per_s: 1e9"), RISE);

    finish(&run);
    ck_assert(action(&run, 1, ACTION_MIGRATE)->failed);
    ck_assert_uint_eq(run.simulation->world->hosts[0].domains->len, 2);
}

START_TEST(what_is_not_served_is_reported_as_delay)
{
    g_auto(Run) run = prepare("none",
                              "hosts: [{name: h1, cpu_speed: 2, " HOST "}]\n"
                              "vms: [{name: a, host: h1, " VM "}, {name: b, host: h1, " VM "}]",
                              "0,a,2\n0,b,3\n300,a,0\n");

    finish(&run);

    g_autoptr(Snapshot) seen =
        controller_snapshot(run.simulation->driver->controller, (Instant){.ms = 600000});

    assert_near(seen->vms[0].cpu_used, 1.6);
    assert_near(seen->vms[0].cpu_delay, 0.4);
    assert_near(seen->vms[1].cpu_delay, 0.6);
}

START_TEST(waits_count_from_arrival_to_start)
{
    g_auto(Run) run = prepare("balance",
                              "settings: {failover: 0, power: {enabled: true}}\n"
                              "hosts: [{name: h1, state: off, can_power: true, " HOST "}]\n"
                              "vms: [{name: a, " VM "}, {name: huge, vcpus: 64, memory: 1GiB}]",
                              "0,a,1\n300,a,1\n");
    const double *score = finish(&run);

    assert_near(score[SCORE_REQUESTS], 2);
    assert_near(score[SCORE_STARTED_PERCENT], 50);
    assert_near(score[SCORE_MEAN_WAIT_S], 120);
    assert_near(score[SCORE_ENERGY_KWH], (120 * 100 + 480 * 150) / 3.6e6);
}

SUITE(sim_run, energy_and_overload_are_integrated, the_first_hour_of_a_long_trace_is_not_scored,
      groups_have_their_own_mean_and_deviation, a_move_waits_for_the_sample_and_the_boot,
      a_move_that_cannot_converge_is_aborted, what_is_not_served_is_reported_as_delay,
      waits_count_from_arrival_to_start)

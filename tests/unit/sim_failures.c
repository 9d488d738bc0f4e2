/* Host failures in small runs of the real controller. h1 has both VMs, and the others start empty.
 */
#include "base/error.h"
#include "policies/policies.h"
#include "sim/comparison.h"
#include "sim/scenario.h"
#include "tests/unit/suite.h"

#define CLUSTER(vm_keys)                                                                           \
    "duration: 30m\nstep: 10s\n"                                                                   \
    "hosts: [{name: h, count: 3, cpus: 8, memory: 32GiB}]\n"                                       \
    "vms: [{name: v, count: 2, templates: mixed-small" vm_keys "}]\n"
#define AUTOSTART CLUSTER(", autostart: true")
#define AUTO "recovery: {mode: auto}\n"
#define MANUAL "recovery: {mode: manual}\n"
#define AT_10M(keys) "failures: [{host: h1, at: 10m" keys "}]\n"

typedef struct {
    Workload *workload;
    Simulation *simulation;
    Score *score;
} Run;

static void run_clear(Run *run)
{
    score_free(run->score);
    simulation_free(run->simulation);
    workload_free(run->workload);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static Workload *draw(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_parse(text, &error);
    Workload *workload = scenario ? scenario_draw(scenario, 1, &error) : NULL;

    ck_assert_msg(workload, "%s", error->message);
    for (int i = 0; i < workload->cluster->vm_count; i++)
        workload->cluster->vms[i].host = 0;
    return workload;
}

static Run simulate(const char *text)
{
    Workload *workload = draw(text);
    Simulation *simulation = simulation_new(workload, policies_find("none", NULL), 1);

    while (simulation_advance(simulation))
        continue;
    ck_assert_msg(!simulation->world->violation, "%s", simulation->world->violation->message);
    return (Run){workload, simulation, meter_score(simulation->meter)};
}

static const SimHost *h1(const Run *run)
{
    return &run->simulation->world->hosts[0];
}

/* Both VMs are down for equally long. A restart waits under a second for the next plan. */
static void assert_figures(const Run *run, int fences, int restarts, int left_down, int down_s)
{
    ck_assert_double_eq(run->score->of[SCORE_FENCES], fences);
    ck_assert_double_eq(run->score->of[SCORE_RESTARTS], restarts);
    ck_assert_double_eq(run->score->of[SCORE_LEFT_DOWN], left_down);
    ck_assert_double_eq(floor(run->score->of[SCORE_MAX_DOWNTIME_S]), down_s);
    ck_assert_double_eq(floor(run->score->of[SCORE_DOWNTIME_S] / 2), down_s);
}

/* The last report is 10 s before the crash. Three are missed, and then libvirt is silent for 3m. */
START_TEST(a_dead_host_is_fenced_and_its_vms_restarted)
{
    g_auto(Run) run = simulate(AUTOSTART AUTO AT_10M(""));

    assert_figures(&run, 1, 2, 0, 200);
    ck_assert_int_eq(h1(&run)->state, SIM_HOST_OFF);
    ck_assert_double_eq(run.score->of[SCORE_POWER_OFFS], 0);
}

START_TEST(a_host_that_returns_starts_no_second_copy)
{
    g_auto(Run) run = simulate(AUTOSTART AUTO AT_10M(", for: 10m"));

    assert_figures(&run, 1, 2, 0, 200);
    ck_assert_int_eq(h1(&run)->state, SIM_HOST_UP);
    ck_assert_uint_eq(h1(&run)->domains->len, 0);
}

START_TEST(a_cut_off_host_runs_its_vms_until_it_is_fenced)
{
    g_auto(Run) run = simulate(AUTOSTART AUTO AT_10M(", type: network"));

    assert_figures(&run, 1, 2, 0, 0);
    ck_assert_ptr_ne(sim_vm_host(&run.simulation->world->vms[0]), h1(&run));
}

START_TEST(a_silent_agent_or_a_short_cut_is_not_fenced)
{
    g_auto(Run) agent = simulate(AUTOSTART AUTO AT_10M(", type: agent"));
    g_auto(Run) network = simulate(AUTOSTART AUTO AT_10M(", type: network, for: 2m"));

    assert_figures(&agent, 0, 0, 0, 0);
    assert_figures(&network, 0, 0, 0, 0);
}

/* A boot takes 120 s. With recovery, the VMs also wait for the other hosts' next reports. */
START_TEST(a_reboot_needs_autostart_or_recovery)
{
    g_auto(Run) neither = simulate(CLUSTER("") AT_10M(", for: 0s"));
    g_auto(Run) autostart = simulate(AUTOSTART AT_10M(", for: 0s"));
    g_auto(Run) recovery = simulate(CLUSTER("") AUTO AT_10M(", for: 0s"));

    assert_figures(&neither, 0, 0, 2, 1200);
    assert_figures(&autostart, 0, 2, 0, 120);
    assert_figures(&recovery, 0, 2, 0, 130);
    ck_assert_ptr_eq(sim_vm_host(&recovery.simulation->world->vms[0]), h1(&recovery));
}

START_TEST(manual_recovery_waits_for_the_operator)
{
    g_auto(Run) unasked = simulate(AUTOSTART MANUAL AT_10M(""));
    g_auto(Run) asked = simulate(AUTOSTART MANUAL AT_10M(", recover_after: 5m"));

    assert_figures(&unasked, 0, 0, 2, 1200);
    assert_figures(&asked, 1, 2, 0, 300);
}

START_TEST(the_warm_up_is_no_downtime)
{
    g_auto(Run) run = simulate(AUTOSTART "warm_up: 11m\n" AT_10M(", for: 0s"));

    assert_figures(&run, 0, 2, 0, 60);
}

START_TEST(a_vm_whose_life_ends_while_it_is_down_does_not_stay)
{
    g_auto(Run) run = simulate(CLUSTER(", life: 11m") AUTO AT_10M(""));

    assert_figures(&run, 1, 0, 0, 60);
    ck_assert_ptr_null(sim_vm_host(&run.simulation->world->vms[0]));
}

static const Workload *given(void *workload, G_GNUC_UNUSED uint32_t seed,
                             G_GNUC_UNUSED GError **error)
{
    return workload;
}

START_TEST(two_running_copies_fail_the_simulation)
{
    g_autoptr(Workload) workload =
        draw(AUTOSTART MANUAL AT_10M(", type: network, recover_after: 5m, confirm_down: true"));
    g_autoptr(GPtrArray) policies = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    g_ptr_array_add(policies, (Policy *)policies_find("none", NULL));
    ck_assert_ptr_null(
        comparison_run(&(Comparison){policies, 1, 1, given, .context = workload}, &error));
    ck_assert_int_eq(error->code, ERROR_FAILED);
    assert_contains(error->message, "policy none, seed 1: two copies of v1 run after 15m");
    assert_contains(error->message, "while it ran on h1");
}

START_TEST(errors_name_their_cause)
{
    static const char *const cases[][2] = {
        {AUTOSTART "failures: [{host: h4, at: 1m}]", "failures[0]: unknown host \"h4\""},
        {AUTOSTART "failures: [{host: h1}]", "\"at\" is required"},
        {AUTOSTART "failures: [{host: h1, at: 30m}]", "after the run, which lasts 30m"},
        {AUTOSTART "failures: [{host: h1, at: 1m, for: 2m}, {host: h1, at: 2m}]",
         "failures[1]: it begins before the previous failure of h1 has ended"},
        {AUTOSTART AT_10M(", type: fire"), "failures[0].type"},
        {AUTOSTART AT_10M(", recover_after: 1m"), "needs a recovery.mode"},
        {AUTOSTART AUTO AT_10M(", confirm_down: true"), "needs \"recover_after\""},
        {AUTOSTART "recovery: {after: 0s}", "recovery.after"},
        {CLUSTER(", autostart: true, arrivals: {every: 1m}"), "vms[0].autostart"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Scenario) scenario = scenario_parse(cases[i][0], &error);

        ck_assert_msg(!scenario || !scenario_draw(scenario, 1, &error), "accepted: %s",
                      cases[i][0]);
        assert_contains(error->message, cases[i][1]);
    }
}

SUITE(sim_failures, a_dead_host_is_fenced_and_its_vms_restarted,
      a_host_that_returns_starts_no_second_copy, a_cut_off_host_runs_its_vms_until_it_is_fenced,
      a_silent_agent_or_a_short_cut_is_not_fenced, a_reboot_needs_autostart_or_recovery,
      manual_recovery_waits_for_the_operator, the_warm_up_is_no_downtime,
      a_vm_whose_life_ends_while_it_is_down_does_not_stay, two_running_copies_fail_the_simulation,
      errors_name_their_cause)

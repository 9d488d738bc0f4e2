/* Tests scenario files, the workloads generated from them, and comparisons. */
#include <glib/gstdio.h>

#include "policies/policies.h"
#include "sim/comparison.h"
#include "sim/page.h"
#include "sim/scenario.h"
#include "tests/unit/suite.h"

#define HOSTS "hosts: [{name: h, count: 4, cpus: 8, memory: 32GiB, can_power: true}]\n"
#define TIMES_16(s) s s s s s s s s s s s s s s s s
#define CHURN                                                                                      \
    "duration: 2h\n" HOSTS                                                                         \
    "settings: {failover: 0, power: {enabled: true}, groups: [{name: '<b>&', hosts: [h1]}]}\n"     \
    "vms: [{name: v, templates: [mixed-small, compute-medium], arrivals: {every: 2m},\n"           \
    "       life: {mean: 20m}, load: {noise: 0.5}}]\n"

typedef struct {
    Scenario *scenario;
    Workload *workload;
} Source;

static void source_clear(Source *source)
{
    g_clear_pointer(&source->workload, workload_free);
    g_clear_pointer(&source->scenario, scenario_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

static Source source_of(const char *text)
{
    g_autoptr(GError) error = NULL;
    Scenario *scenario = scenario_parse(text, &error);

    ck_assert_msg(scenario, "%s", error->message);
    return (Source){.scenario = scenario};
}

static const Workload *draw(void *context, uint32_t seed, GError **error)
{
    Source *source = context;

    g_clear_pointer(&source->workload, workload_free);
    return source->workload = scenario_draw(source->scenario, seed, error);
}

static json_t *comparison(const char *text, const char *policy, uint32_t seed, int seeds,
                          GString *events)
{
    g_auto(Source) source = source_of(text);
    g_autoptr(GPtrArray) policies = g_ptr_array_new();

    g_ptr_array_add(policies, (Policy *)policies_find(policy, NULL));
    return comparison_run(
        &(Comparison){policies, seed, seeds, draw, NULL, &source, true, events, NULL}, NULL);
}

static double figure(const json_t *answer, const char *part, const char *key)
{
    return json_get_number(
        json_object_get(json_array_get(json_object_get(answer, "results"), 0), part), key);
}

static char *all_output(const char *policy, uint32_t seed)
{
    GString *output = g_string_new(NULL);
    g_autoptr(json_t) answer = comparison(CHURN, policy, seed, 1, output);
    g_autoptr(GString) page = page_write("churn", answer);

    assert_contains(output->str, "\"type\":\"start\"");
    return g_string_free(g_string_append(output, page->str), false);
}

START_TEST(the_same_seed_gives_the_same_bytes)
{
    g_autofree const char **names = policies_names();

    for (const char **policy = names; *policy; policy++) {
        g_autofree char *first = all_output(*policy, 7);
        g_autofree char *again = all_output(*policy, 7);
        g_autofree char *other = all_output(*policy, 8);

        ck_assert_msg(g_str_equal(first, again) && !g_str_equal(first, other), "under %s", *policy);
    }
}

START_TEST(many_seeds_give_mean_and_standard_deviation)
{
    g_autoptr(json_t) first = comparison(CHURN, "pf", 1, 1, NULL);
    g_autoptr(json_t) second = comparison(CHURN, "pf", 2, 1, NULL);
    g_autoptr(json_t) both = comparison(CHURN, "pf", 1, 2, NULL);
    double a = figure(first, "figures", "energy_kwh");
    double b = figure(second, "figures", "energy_kwh");

    ck_assert_double_gt(fabs(a - b), 0.001);
    ck_assert_double_eq_tol(figure(both, "figures", "energy_kwh"), (a + b) / 2, 1e-5);
    ck_assert_double_eq_tol(figure(both, "spread", "energy_kwh"), fabs(a - b) / G_SQRT2, 1e-5);
}

START_TEST(names_stay_text_on_the_page)
{
    g_autoptr(json_t) answer = comparison(CHURN, "none", 1, 1, NULL);
    g_autoptr(GString) page = page_write("<script>\033", answer);

    assert_contains(page->str, "<h1>Simulation of &lt;script&gt;\\");
    assert_contains(page->str, "&lt;b&gt;&amp;: CPU");
    ck_assert(!strstr(page->str, "<script") && !strstr(page->str, "<b>") &&
              !strchr(page->str, '\033'));
}

/* The bounds are about four standard errors wide. */
START_TEST(arrivals_and_lives_have_their_means)
{
    g_auto(Source) source = source_of(
        "duration: 10000s\n" HOSTS
        "vms: [{name: p, templates: mixed-small, arrivals: {every: 2s}, life: {mean: 1m}},\n"
        "      {name: r, templates: mixed-small, arrivals: {every: 10s, users: 20, chance: 0.25},\n"
        "       life: {from: 0s, to: 100s}}]\n");
    const Workload *workload = draw(&source, 1, NULL);
    double count[2] = {0}, life_s[2] = {0};

    for (int i = 0; i < workload->cluster->vm_count; i++) {
        const VmSchedule *schedule = &g_array_index(workload->schedules, VmSchedule, i);
        bool in_rounds = workload->cluster->vms[i].spec->name[0] == 'r';

        count[in_rounds]++;
        life_s[in_rounds] += (double)schedule->life_ms / 1000;
        if (in_rounds && (schedule->arrives_ms % 10000 != 0 || schedule->life_ms % 10000 != 0))
            ck_abort_msg("VM %d comes or goes between rounds", i);
    }
    ck_assert_double_eq_tol(count[0], 5000, 280);
    ck_assert_double_eq_tol(life_s[0] / count[0], 60, 3.4);
    ck_assert_double_eq_tol(count[1], 5000, 250);
    ck_assert_double_eq_tol(life_s[1] / count[1], 55, 1.7);
}

START_TEST(load_has_its_mean_and_its_daily_peak)
{
    g_auto(Source) source = source_of(
        "duration: 50d\nstep: 6h\n" HOSTS "vms: [{name: v, count: 50, templates: transfer-small,\n"
        "       load: {mean: 0.2, noise: 0.3, daily: 0.5, peak: 12h}}]\n");
    const GArray *demands = draw(&source, 1, NULL)->demands;
    double means[4] = {0};

    for (guint i = 0; i < demands->len; i++) {
        const DemandChange *demand = &g_array_index(demands, DemandChange, i);

        means[demand->at_ms % DAY_MS / (6 * HOUR_MS)] += demand->cpu / 2500;
    }
    ck_assert_double_eq_tol(means[0], 0.1, 0.003);
    ck_assert_double_eq_tol(means[1], 0.2, 0.005);
    ck_assert_double_eq_tol(means[2], 0.3, 0.008);
}

/*
 * The VM's 2 vCPUs take two containers by their rated size. Once those count as half a thread each,
 * the third fits. The VM ends with it, and the host idles at 100 W.
 */
START_TEST(containers_go_by_rated_size_and_then_by_load)
{
    g_autoptr(json_t) answer = comparison(
        "duration: 4h\nstep: 1h\n"
        "hosts: [{name: h, cpus: 2, memory: 8GiB, watts: [100, 300]}]\n"
        "vms: [{name: v, count: 1, templates: mixed-medium, runs_containers: true}]\n"
        "containers: [{name: c, count: 3, cpu: 1, memory: 1GiB, life: 2h, load: {mean: 0.5}}]\n",
        "none", 1, 1, NULL);

    ck_assert_double_eq_tol(figure(answer, "figures", "energy_kwh"), 0.2 + 0.25 + 0.15 + 0.1, 1e-6);
    ck_assert_double_eq(figure(answer, "figures", "hosts_active"), 0.75);
    ck_assert_double_eq(figure(answer, "figures", "containers_percent"), 100);
}

START_TEST(recordings_replace_the_synthetic_load)
{
    g_auto(Source) source =
        source_of("duration: 15m\nstep: 5m\n" HOSTS
                  "vms: [{name: v, count: 1, templates: mixed-medium, load: {planetlab: true}}]\n");
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(directory, "node", NULL);

    ck_assert(g_file_set_contents(path, "10\r\n75\r\n", -1, NULL));
    ck_assert(scenario_use_planetlab(source.scenario, directory, NULL));
    g_remove(path);
    g_rmdir(directory);

    const GArray *demands = draw(&source, 1, NULL)->demands;

    ck_assert_uint_eq(demands->len, 3);
    ck_assert_double_eq(g_array_index(demands, DemandChange, 1).cpu, 1.5);
    ck_assert_double_eq(g_array_index(demands, DemandChange, 2).cpu, 0.2);
}

START_TEST(errors_name_their_cause)
{
    static const char *const cases[][2] = {
        {HOSTS "vms: [{name: v, count: 1, templates: mixed-small}]", "\"duration\" is required"},
        {"duration: 1h\n" HOSTS "vms: [{name: v, templates: mixed-small}]",
         "vms[0]: \"count\" is required"},
        {"duration: 1h\n" HOSTS "vms: [{name: v, count: 1, templates: [tiny]}]",
         "vms[0].templates[0]"},
        {"duration: 1h\n" HOSTS
         "vms: [{name: v, count: 1, templates: mixed-small, life: {from: 1h}}]",
         "a from and a later to"},
        {"duration: 1h\n" HOSTS "vms: [{name: v, count: 99, templates: mixed-small}]",
         "has room for v65"},
        {"duration: 1h\nwarm_up: 1h\n" HOSTS "vms: []", "warm_up leaves nothing"},
        {"duration: 300d\nstep: 1s\n" HOSTS "vms: []", "limit of 2000000 steps"},
        {"duration: 1d\n" HOSTS "vms: [{name: v, templates: mixed-small, arrivals: {every: 9ms}}]",
         "limit of 1000000 VMs"},
        {"duration: 1d\n" HOSTS "vms: [{name: v, templates: mixed-small,\n"
         "       arrivals: {every: 1s, users: 100000, chance: 0.001}}]",
         "limit of 1000000 VMs"},
        {HOSTS "vms: [{name: v, count: 900000, templates: mixed-small, arrivals: {every: 1h}}]",
         "after the limit of 400d"},
        {"duration: 400d\n" HOSTS
         "vms: [{name: v, count: 60, templates: mixed-small, load: {noise: 1}}]",
         "limit of 30000000 samples"},
        {"duration: 1d\n" HOSTS
         "vms: [{name: v, count: 1, templates: mixed-small, runs_containers: true}]\n"
         "containers: [{name: c, count: 30000, cpu: 1, memory: 1GiB}]",
         "limit of 30000000 samples"},
        {"duration: 1h\nvms: []\nhosts: [{cpus: 1, memory: 1GiB, name: " TIMES_16(
             TIMES_16("h")) "}]",
         "hosts[0].name: longer than the limit of 255 bytes"},
        {"duration: 1h\nhosts: [{name: h, cpus: 1}]\nvms: []", "\"memory\" is required"},
        {"duration: 1h\nhosts: [{name: h, cpus: 1, models: []}]\nvms: []", "belongs in each model"},
        {"duration: 1h\n" HOSTS "vms: []\ncontainers: [{name: c, cpu: 1, memory: 1GiB}]",
         "runs_containers"},
        {"duration: 1h\nvms: []\nhosts: [{name: h, count: 11, cpus: 1, memory: 1GiB}, {name: h1, "
         "cpus: 1, memory: 1GiB}]",
         "the name h11"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_auto(Source) source = {.scenario = scenario_parse(cases[i][0], &error)};

        ck_assert_msg(!source.scenario || !draw(&source, 1, &error), "accepted: %s", cases[i][0]);
        assert_contains(error->message, cases[i][1]);
    }
}

START_TEST(the_shipped_scenarios_can_be_drawn)
{
    g_autoptr(GDir) directory = g_dir_open("tests/scenarios", 0, NULL);
    int count = 0;

    for (const char *name; (name = g_dir_read_name(directory));) {
        if (!g_str_has_suffix(name, ".yaml"))
            continue;

        g_autoptr(GError) error = NULL;
        g_autofree char *path = g_build_filename("tests/scenarios", name, NULL);
        g_auto(Source) source = {.scenario = scenario_load(path, &error)};

        ck_assert_msg(source.scenario && draw(&source, 1, &error), "%s", error->message);
        count++;
    }
    ck_assert_int_ge(count, 7);
}

SUITE(sim_scenario, the_same_seed_gives_the_same_bytes, many_seeds_give_mean_and_standard_deviation,
      names_stay_text_on_the_page, arrivals_and_lives_have_their_means,
      load_has_its_mean_and_its_daily_peak, containers_go_by_rated_size_and_then_by_load,
      recordings_replace_the_synthetic_load, errors_name_their_cause,
      the_shipped_scenarios_can_be_drawn)

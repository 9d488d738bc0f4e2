/* The recommendation and the report of a comparison, and runs with more hosts or fewer. */
#include "base/error.h"
#include "codec/cluster_file.h"
#include "sim/host_changes.h"
#include "sim/page.h"
#include "sim/recommendation.h"
#include "sim/trace.h"
#include "tests/unit/suite.h"

typedef struct {
    const char *policy;
    double energy_kwh;
    double overload_percent;
    double migrations;
} Figures;

static json_t *results_of(const Figures *figures)
{
    json_t *results = json_array();

    for (; figures->policy; figures++)
        json_array_append_new(
            results, json_pack("{s:s, s:{s:f, s:f, s:f}}", "policy", figures->policy, "figures",
                               "energy_kwh", figures->energy_kwh, "overload_percent",
                               figures->overload_percent, "migrations", figures->migrations));
    return results;
}

START_TEST(service_comes_before_energy_and_energy_before_migrations)
{
    static const struct {
        Figures figures[4];
        const char *reason; /* the first policy is the one to choose */
    } cases[] = {
        {{{"a", 100, 0.2, 50}, {"b", 60, 6, 10}},
         "b has hosts overloaded for more of the time: 6.000% against 0.200%."},
        {{{"a", 70, 0.3, 500}, {"b", 100, 0, 0}},
         "b uses more energy: 100.00 kWh against 70.00 kWh."},
        {{{"a", 100, 0, 20}, {"b", 100, 0.8, 0}}, "b has hosts overloaded"},
        {{{"a", 100, 0.02, 20}, {"b", 98, 0, 2000}}, "b makes more migrations: 2000 against 20."},
        {{{"a", 100, 30, 20}, {"b", 100, 40, 0}}, "The cluster may need more hosts."},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Figures reversed[] = {cases[i].figures[1], cases[i].figures[0], {0}};

        for (int order = 0; order < 2; order++) {
            g_autoptr(json_t) results = results_of(order ? reversed : cases[i].figures);
            g_autoptr(json_t) advice = recommendation_make(results, "b");
            g_autofree char *text = json_to_text(advice, false);

            ck_assert_str_eq(json_get_text(advice, "policy"), "a");
            assert_contains(text, cases[i].reason);
        }
    }
}

START_TEST(a_small_gain_is_no_reason_to_leave_the_configured_policy)
{
    g_autoptr(json_t) results = results_of((Figures[]){{"a", 87, 0, 16}, {"b", 88, 0, 17}, {0}});
    g_autoptr(json_t) advice = recommendation_make(results, "b");
    g_autofree char *text = json_to_text(advice, false);

    ck_assert_str_eq(json_get_text(advice, "policy"), "b");
    assert_contains(text, "a does about as well");
}

START_TEST(a_difference_within_the_spread_of_seeds_does_not_count)
{
    g_autoptr(json_t) results = results_of((Figures[]){{"a", 90, 0, 50}, {"b", 100, 0, 10}, {0}});

    json_object_set_new(json_array_get(results, 1), "spread",
                        json_pack("{s:f}", "energy_kwh", 12.0));

    g_autoptr(json_t) advice = recommendation_make(results, "a");
    ck_assert_str_eq(json_get_text(advice, "policy"), "b");
}

START_TEST(the_page_marks_the_best_and_keeps_settings_as_text)
{
    json_t *results =
        results_of((Figures[]){{"a", 70.001, 0, 5}, {"b", 70.002, 0, 3}, {"c", 99, 0, 4}, {0}});
    g_autoptr(json_t) comparison = json_pack(
        "{s:o, s:o, s:f, s:[s], s:[s]}", "recommendation", recommendation_make(results, "b"),
        "results", results, "end_s", 60.0, "set", "x=<i>", "notes", "Without <u>.");
    g_autoptr(GString) page = page_write("t", comparison);
    g_auto(GStrv) marks = g_strsplit(page->str, "class='best'", -1);

    assert_contains(page->str, "<h2>Choose b</h2>");
    assert_contains(page->str, "--set x=&lt;i&gt;");
    assert_contains(page->str, "Without &lt;u&gt;.");
    ck_assert_uint_eq(g_strv_length(marks), 4);
    ck_assert(g_str_has_suffix(marks[0], "'a' ") && g_str_has_suffix(marks[1], "'b' ") &&
              g_str_has_suffix(marks[2], "'b' "));
}

static Workload *three_hosts(void)
{
    static const char trace[] = "time,a,b\n0,3,3\n";
    g_autoptr(Snapshot) cluster = cluster_file_parse(
        "hosts: [{name: h1, cpus: 4, memory: 16GiB}, {name: h2, cpus: 4, memory: 16GiB},\n"
        "        {name: h3, cpus: 4, memory: 10GiB, labels: [rack=a]}]\n"
        "vms: [{name: a, host: h1, vcpus: 4, memory: 8GiB}, {name: b, host: h2, vcpus: 4, memory: "
        "6GiB},\n"
        "      {name: c, host: h1, vcpus: 1, memory: 1GiB, state: stopped}]\n",
        NULL);

    return trace_parse("t", trace, strlen(trace), cluster, NULL);
}

static const char *host_of(const Workload *workload, int vm)
{
    return workload->cluster->hosts[workload->cluster->vms[vm].host].spec->name;
}

START_TEST(the_vms_of_a_removed_host_begin_where_their_load_fits)
{
    g_autoptr(Workload) workload = three_hosts();
    Failure failures[] = {{.host = 0}, {.host = 2}};

    g_array_append_vals(workload->failures, failures, 2);
    ck_assert(host_changes_remove(workload, (char *[]){(char[]){"h1"}, NULL}, NULL));
    ck_assert_int_eq(workload->cluster->host_count, 2);
    ck_assert_str_eq(host_of(workload, 0), "h3");
    ck_assert_str_eq(host_of(workload, 1), "h2");
    ck_assert_str_eq(host_of(workload, 2), "h2");
    ck_assert_uint_eq(workload->failures->len, 1);
    ck_assert_int_eq(g_array_index(workload->failures, Failure, 0).host, 1);
    assert_contains(workload->notes->pdata[1], "lack failover capacity");
}

START_TEST(added_hosts_take_the_vms_that_otherwise_fit_nowhere)
{
    g_autoptr(Workload) workload = three_hosts();
    g_autoptr(GError) error = NULL;
    char *names[] = {(char[]){"h[12]"}, NULL};

    ck_assert(!host_changes_remove(workload, names, &error));
    ck_assert_int_eq(error->code, ERROR_REFUSED);
    assert_contains(error->message, "cannot do without h[12]: ");

    ck_assert(host_changes_add(workload, "h3=2", NULL));
    ck_assert(host_changes_add(workload, "h3", NULL));
    ck_assert(host_changes_add(workload, "{name: big, cpus: 64, memory: 1TiB}", NULL));
    ck_assert(!host_changes_add(workload, "{name: big, cpus: 64, memory: 1TiB}", NULL));
    ck_assert(!host_changes_add(workload, "h3=0", NULL) && !host_changes_add(workload, "h9", NULL));
    ck_assert(host_changes_remove(workload, names, NULL));
    ck_assert_int_eq(workload->cluster->host_count, 5);
    ck_assert_str_eq(workload->cluster->hosts[3].spec->name, "h3-copy3");
    ck_assert_str_eq(host_label(workload->cluster->hosts[3].spec, "rack"), "a");
}

SUITE(sim_answer, service_comes_before_energy_and_energy_before_migrations,
      a_small_gain_is_no_reason_to_leave_the_configured_policy,
      a_difference_within_the_spread_of_seeds_does_not_count,
      the_page_marks_the_best_and_keeps_settings_as_text,
      the_vms_of_a_removed_host_begin_where_their_load_fits,
      added_hosts_take_the_vms_that_otherwise_fit_nowhere)

/* The answers of `capacity` and of `place` with a count, on cases that can be worked out by hand.
 */
#include "base/units.h"
#include "codec/cluster_file.h"
#include "query/capacity.h"
#include "tests/unit/suite.h"

#include <math.h>

#define SIZE "cpus: 10, memory: 100GiB"
#define THREE(last)                                                                                \
    "hosts: [{name: h1, " SIZE "}, {name: h2, " SIZE "}, {name: h3, " SIZE last "}]\n"
#define NO_VMS "vms: []\n"
#define ONE_VM(more) "vms: [{name: a, host: h3, vcpus: 2, memory: 30GiB" more "}]\n"
#define NO_FAILOVER "settings: {failover: 0}\n"
#define TEN "'vcpus': 2, 'memory': '10GiB'"

#define JANUARY_1_2030_MS (INT64_C(1893456000) * SECOND_MS)

static json_t *parse(const char *members)
{
    g_autofree char *text = g_strdelimit(g_strdup_printf("{%s}", members), "'", '"');
    json_t *object = json_loads(text, 0, NULL);

    ck_assert_msg(object, "%s", text);
    return object;
}

static json_t *ask(const char *cluster, const char *members, const GArray *hours)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = cluster_file_parse(cluster, &error);
    g_autoptr(json_t) params = parse(members);
    json_t *answer = snapshot ? query_capacity(snapshot, hours, params, &error) : NULL;

    return answer ? answer : json_pack("{s:s}", "error", error->message);
}

static void assert_has(const json_t *answer, const char *members)
{
    g_autoptr(json_t) expected = parse(members);
    g_autofree char *text = json_to_text(answer, false);

    for (void *at = json_object_iter(expected); at; at = json_object_iter_next(expected, at))
        ck_assert_msg(json_equal(json_object_get(answer, json_object_iter_key(at)),
                                 json_object_iter_value(at)),
                      "expected %s in %s", members, text);
}

START_TEST(each_limit_is_counted_and_named)
{
    static const char *const cases[][3] = {
        {NO_FAILOVER THREE("") NO_VMS, TEN, "'fits': 27, 'limited_by': 'memory', 'can_retire': 2"},
        {THREE("") NO_VMS, TEN,
         "'fits': 20, 'fits_at_most': 20, 'fits_without_failover': 27, 'limited_by': 'memory', "
         "'can_lose': 2, 'can_retire': 1"},
        {THREE("") NO_VMS, TEN ", 'cpu_used': '2'", "'fits': 12, 'limited_by': 'cpu'"},
        {THREE("") NO_VMS, "'vcpus': 11, 'memory': '1GiB'", "'fits': 0, 'limited_by': 'vcpus'"},
        {THREE("") NO_VMS, TEN ", 'set': ['vcpus_per_thread=1']",
         "'fits': 10, 'limited_by': 'vcpus'"},
        {THREE("") NO_VMS, TEN ", 'set': ['failover=3']",
         "'fits': 0, 'fits_without_failover': 27, 'limited_by': 'failover', 'can_retire': 0"},
        {THREE("") NO_VMS "rules: [{name: r, type: apart, tags: db}]", TEN ", 'tag': ['db']",
         "'fits': 2, 'fits_without_failover': 3, 'limited_by': 'rule'"},
        {THREE("") NO_VMS "rules: [{name: r, type: apart, tags: db, hard: false}]",
         TEN ", 'tag': ['db']", "'fits': 20"},
        {THREE("") NO_VMS "rules: [{name: r, type: never-on, vms: '*', hosts: h1}]", TEN,
         "'fits': 10, 'limited_by': 'memory'"},
        {NO_FAILOVER THREE("") ONE_VM(", memory_used: 1GiB"), TEN, "'fits': 25"},
        {NO_FAILOVER THREE("") ONE_VM(", state: stopped"), TEN, "'fits': 27"},
        {"hosts: []\n" NO_VMS, TEN, "'fits': 0, 'limited_by': 'hosts', 'can_lose': 0"},
        {THREE("") NO_VMS, "", "'fits': null, 'can_lose': 2"},
        {THREE("") ONE_VM(""), "", "'fits': 5"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) answer = ask(cases[i][0], cases[i][1], NULL);

        assert_has(answer, cases[i][2]);
    }
}

START_TEST(pending_work_takes_its_room_first)
{
    static const char *const cases[][3] = {
        {THREE(", state: maintenance") ONE_VM(""), TEN, "'fits': 7, 'hosts': 2"},
        {THREE("") ONE_VM(""), TEN ", 'fail': ['h3']", "'fits': 7, 'unplaced_vms': 0"},
        {THREE("") ONE_VM(", movable: never"), TEN ", 'drain': ['h3']",
         "'fits': 10, 'unplaced_vms': 1"},
        {THREE("") ONE_VM(", migrating_to: h1"), TEN, "'fits': 17, 'fits_without_failover': 24"},
        {THREE("") "vms: [{name: a, vcpus: 2, memory: 30GiB}]", TEN, "'fits': 17"},
        {THREE(", state: off, can_power: true") NO_VMS, TEN, "'fits': 10, 'hosts_off': 0"},
        {THREE(", state: off, can_power: true") NO_VMS, TEN ", 'set': ['power.enabled=true']",
         "'fits': 20, 'hosts_off': 1"},
        {NO_FAILOVER THREE("") ONE_VM(", movable: never"), TEN, "'retire': ['h1', 'h2']"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) answer = ask(cases[i][0], cases[i][1], NULL);

        assert_has(answer, cases[i][2]);
    }
}

START_TEST(very_many_small_vms_are_counted_closely)
{
    g_autoptr(json_t) answer = ask(THREE("") NO_VMS, "'vcpus': 1, 'memory': '1MiB'", NULL);

    assert_has(answer, "'fits_at_most': 204800, 'fits_without_failover': 276480");
    ck_assert_int_gt(json_get_integer(answer, "fits"), 204500);
}

/*
 * Each host has room for five more, which leave 10 GiB. A lost host's two VMs of 20 GiB need two
 * gaps elsewhere, so three hosts take one fewer.
 */
START_TEST(small_gaps_on_several_hosts_can_serve_for_failover)
{
    g_autoptr(GString) cluster = g_string_new("hosts:\n");

    for (int n = 0; n < 40; n++)
        g_string_append_printf(cluster, "- {name: h%d, " SIZE "}\n", n);
    g_string_append(cluster, "vms:\n");
    for (int n = 0; n < 80; n++)
        g_string_append_printf(cluster, "- {name: v%d, host: h%d, vcpus: 1, memory: 20GiB}\n", n,
                               n / 2);

    g_autoptr(json_t) answer = ask(cluster->str, TEN, NULL);
    assert_has(answer, "'fits': 197, 'fits_without_failover': 200");
}

START_TEST(a_percentage_is_not_taken_for_threads)
{
    g_autoptr(json_t) answer = ask(THREE("") NO_VMS, TEN ", 'cpu_used': '50'", NULL);

    assert_contains(json_get_text(answer, "error"), "cpu_used: expected the threads");
}

/* Office hours on weekdays add 4 threads to a base of 1, which grows by `per_day`. */
static GArray *office_load(int first_weekday, int days, double per_day)
{
    GArray *hours = g_array_new(false, false, sizeof(HourlyLoad));

    for (int hour = 0; hour < days * 24; hour++) {
        int day = hour / 24;
        bool busy = (first_weekday + day) % 7 < 5 && hour % 24 >= 9 && hour % 24 < 17;
        HourlyLoad load = {JANUARY_1_2030_MS + hour * HOUR_MS,
                           {1 + 4 * busy + per_day * day, NAN, NAN}};

        g_array_append_val(hours, load);
    }
    return hours;
}

START_TEST(growth_gives_the_day_on_which_the_peak_reaches_the_limit)
{
    /* The last day is a Friday with a peak of 5 + 20 * 0.25 threads, and the limit is 24. */
    g_autoptr(GArray) hours = office_load(5, 21, 0.25);
    g_autoptr(json_t) answer = ask(THREE("") NO_VMS, TEN, hours);

    assert_has(json_array_get(json_object_get(answer, "resources"), 0),
               "'limit': 24.0, 'peak': 10.0, 'growth_per_day': 0.25, 'days_left': 56");
    assert_has(json_object_get(answer, "trend"), "'days': 21, 'resource': 'cpu'");
    assert_contains(json_get_text(json_object_get(answer, "trend"), "text"), "about 2030-03-18");

    for (guint n = 0; n < hours->len; n++)
        g_array_index(hours, HourlyLoad, n).wall_ms -= JANUARY_1_2030_MS + 21 * DAY_MS;

    g_autoptr(json_t) undated = ask(THREE("") NO_VMS, TEN, hours);
    assert_has(json_object_get(undated, "trend"), "'full_at': null, 'resource': 'cpu'");
    assert_contains(json_get_text(json_object_get(undated, "trend"), "text"), "in 56 days.");
}

START_TEST(neither_weekends_nor_noise_nor_a_short_record_make_a_trend)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(GArray) noisy = office_load(0, 28, 0);
    g_autoptr(GArray) brief = office_load(0, 13, 1);

    for (int weekday = 0; weekday < 7; weekday++) {
        g_autoptr(GArray) hours = office_load(weekday, 14, 0);

        ck_assert_double_eq(growth_find(hours, TOTAL_CPU).per_day, 0);
    }
    for (guint n = 0; n < noisy->len; n++)
        g_array_index(noisy, HourlyLoad, n).of[TOTAL_CPU] += g_rand_double(rand);
    ck_assert_double_eq(growth_find(noisy, TOTAL_CPU).per_day, 0);
    ck_assert_double_nan(growth_find(brief, TOTAL_CPU).per_day);
}

START_TEST(hosts_that_the_peak_needs_are_not_retired)
{
    g_autoptr(GArray) hours = office_load(5, 21, 0.25);
    g_autoptr(json_t) idle = ask(NO_FAILOVER THREE("") NO_VMS, TEN, NULL);
    g_autoptr(json_t) at_peak = ask(NO_FAILOVER THREE("") NO_VMS, TEN, hours);

    assert_has(idle, "'can_retire': 2");
    assert_has(at_peak, "'can_retire': 1");
}

/* Returns each VM and its host, or the error. */
static char *place(const char *cluster, const char *members)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = cluster_file_parse(cluster, NULL);
    g_autoptr(json_t) params = parse(members);
    g_autoptr(json_t) answer = query_place(snapshot, params, &error);
    GString *text = g_string_new(answer ? "" : error->message);

    JSON_EACH (placement, json_object_get(answer, "placements"))
        g_string_append_printf(text, "%s:%s ", json_get_text(placement, "vm"),
                               json_get_text(placement, "host"));
    return g_string_free(text, false);
}

START_TEST(several_vms_are_placed_together_or_not_at_all)
{
    static const char *const cases[][3] = {
        {NO_FAILOVER THREE("") NO_VMS "rules: [{name: r, type: apart, vms: 'db*'}]",
         TEN ", 'name': 'db', 'count': 3", "db1:h1 db2:h2 db3:h3 "},
        {THREE("") NO_VMS, TEN ", 'count': 20", "new VM 20:"},
        {THREE("") NO_VMS, TEN ", 'count': 21", "there is room for 20 of the 21 VMs just now"},
        {NO_FAILOVER THREE(", booting: true") NO_VMS, TEN ", 'count': 19", "room for 18 of"},
        {THREE("") NO_VMS, TEN ", 'count': 10001", "count: expected 10000 at most"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = place(cases[i][0], cases[i][1]);

        assert_contains(text, cases[i][2]);
    }
}

SUITE(query_capacity, each_limit_is_counted_and_named, pending_work_takes_its_room_first,
      very_many_small_vms_are_counted_closely, small_gaps_on_several_hosts_can_serve_for_failover,
      a_percentage_is_not_taken_for_threads,
      growth_gives_the_day_on_which_the_peak_reaches_the_limit,
      neither_weekends_nor_noise_nor_a_short_record_make_a_trend,
      hosts_that_the_peak_needs_are_not_retired, several_vms_are_placed_together_or_not_at_all)

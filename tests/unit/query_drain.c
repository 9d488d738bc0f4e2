/* The estimate of how long a drain takes. */
#include "codec/cluster_file.h"
#include "query/query.h"
#include "tests/unit/suite.h"

static void assert_estimate(const char *settings, const char *source, const char *expected)
{
    g_autofree char *text =
        g_strdup_printf("settings: {failover: 0, migration: {tls: false, %s}}\n"
                        "hosts: [{name: h1, cpus: 8, memory: 64GiB, %s},\n"
                        "        {name: h2, cpus: 8, memory: 64GiB,\n"
                        "         local_pools: [{name: a, path: /a, size: 1TiB, free: 1TiB}]}]\n"
                        "vms: [{name: a, host: h1, vcpus: 1, memory: 3000MiB,\n"
                        "       local_disks: [{path: /a/a, size: 20000MiB, data: 5000MiB}]},\n"
                        "      {name: b, host: h1, vcpus: 1, memory: 2000MiB},\n"
                        "      {name: c, host: h1, vcpus: 1, memory: 1000MiB}]\n",
                        settings, source);
    g_autoptr(Snapshot) snapshot = cluster_file_parse(text, NULL);
    g_autoptr(json_t) params = json_pack("{s:[s], s:b}", "hosts", "h1", "copy_storage", true);
    g_autoptr(json_t) answer = query_drain(snapshot, params, NULL);
    const json_t *estimate = json_object_get(answer, "estimate");
    g_autofree char *found =
        g_strdup_printf("%ds%s", (int)json_get_integer(estimate, "duration_s"),
                        json_get_flag(estimate, "measured") ? ", measured" : "");

    ck_assert_int_eq(json_get_integer(estimate, "bytes"), INT64_C(11000) << 20);
    ck_assert_str_eq(found, expected);
}

START_TEST(the_estimate_follows_the_limits_and_the_speeds)
{
    const char *measured = "migration_rates: [{to: h2, rate: 100MiB/s}]";

    /* The moves take 80, 20 and 10 s, and 2 s more each. */
    assert_estimate("per_host: 1", measured, "116s, measured");
    assert_estimate("per_host: 2", measured, "82s, measured");

    /* They share the link. */
    assert_estimate("per_host: 3", "network: 100MiB/s", "110s");

    /* The holes of a disk count against the limit. */
    assert_estimate("bandwidth: 100MiB/s", "", "232s");
}

SUITE(query_drain, the_estimate_follows_the_limits_and_the_speeds)

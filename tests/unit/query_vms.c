/* The list of VMs: its text, filters and pages. */
#include "codec/cluster_file.h"
#include "query/query.h"
#include "tests/unit/suite.h"

static const char cluster[] =
    "hosts:\n"
    "  - {name: h1, cpus: 8, memory: 8GiB}\n"
    "  - {name: h2, cpus: 8, memory: 8GiB, state: unknown}\n"
    "vms:\n"
    "  - {name: web, uuid: b, host: h1, vcpus: 2, memory: 1KiB, cpu_used: 0.12345, tags: [t, u],\n"
    "     cooldown: 2s}\n"
    "  - {name: web, uuid: a, host: h2, vcpus: 1, memory: 1KiB}\n"
    "  - {name: new/1, vcpus: 1, memory: 1KiB}\n"
    "  - {name: db, host: h1, vcpus: 1, memory: 1KiB, state: stopped, tags: [t]}\n";

static json_t *list(const json_t *params)
{
    g_autoptr(Snapshot) snapshot = cluster_file_parse(cluster, NULL);

    return query_vms(snapshot, params, NULL);
}

static void append_keys(GString *keys, const json_t *answer)
{
    JSON_EACH (vm, json_object_get(answer, "vms")) {
        const char *uuid = json_get_text(vm, "uuid");

        g_string_append_printf(keys, "%s ", uuid ? uuid : json_get_text(vm, "name"));
    }
}

START_TEST(the_text_has_every_field_in_order)
{
    g_autoptr(json_t) params = json_pack("{s:s}", "name", "web");
    g_autoptr(Snapshot) snapshot = cluster_file_parse(cluster, NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    query_vms_write(snapshot, params, (const char *[]){"x://h1", "x://h2"}, text, NULL);
    g_strdelimit(text->str, "\"", '\'');
    ck_assert_str_eq(
        text->str,
        "{'vms':[{'name':'web','uuid':'b','host':'h1','host_uri':'x://h1',"
        "'state':'running','vcpus':2,"
        "'memory_bytes':1024,'cpu_used':0.1235,'memory_used_bytes':1024,'movable':'always',"
        "'tags':['t','u'],'cooldown_s':2.0},"
        "{'name':'web','uuid':'a','host':'h2','host_uri':'x://h2',"
        "'state':'unknown','vcpus':1,'memory_bytes':1024,"
        "'cpu_used':0.0,'memory_used_bytes':1024,'movable':'always','last_state':'running',"
        "'last_seen':null}]}\n");
}

START_TEST(filters_combine)
{
    static const char *const cases[][2] = {
        {"{}", "db new/1 b a "},
        {"{\"host\": \"h1\"}", "db b "},
        {"{\"name\": \"*b\"}", "db b a "},
        {"{\"state\": \"unknown\"}", "a "},
        {"{\"state\": \"waiting\"}", "new/1 "},
        {"{\"tag\": \"t\", \"state\": \"running\"}", "b "},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) params = json_loads(cases[i][0], 0, NULL);
        g_autoptr(json_t) answer = list(params);
        g_autoptr(GString) keys = g_string_new(NULL);

        append_keys(keys, answer);
        ck_assert_str_eq(keys->str, cases[i][1]);
    }
}

START_TEST(pages_list_each_vm_once_though_names_repeat)
{
    for (int limit = 1; limit <= 5; limit++) {
        g_autoptr(json_t) params = json_pack("{s:i}", "limit", limit);
        g_autoptr(GString) keys = g_string_new(NULL);
        int pages = 0;

        for (bool more = true; more; pages++) {
            g_autoptr(json_t) page = list(params);

            append_keys(keys, page);
            more = json_object_set(params, "after", json_object_get(page, "next")) == 0;
        }
        ck_assert_str_eq(keys->str, "db new/1 a b ");
        ck_assert_int_eq(pages, (4 + limit - 1) / limit);
    }
}

SUITE(query_vms, the_text_has_every_field_in_order, filters_combine,
      pages_list_each_vm_once_though_names_repeat)

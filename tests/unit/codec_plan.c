/* Tests of a plan as JSON and as text. */
#include "codec/cluster_file.h"
#include "codec/json.h"
#include "codec/plan_json.h"
#include "tests/unit/suite.h"

static Plan *empty_plan(void)
{
    g_autoptr(Snapshot) snapshot = cluster_file_parse(
        "hosts: [{name: h1, cpus: 4, memory: 8GiB}, {name: h2, cpus: 4, memory: 8GiB},\n"
        "        {name: h3, cpus: 4, memory: 8GiB}]\n"
        "vms: [{name: \"web\\e\", uuid: u, host: h1, vcpus: 1, memory: 1GiB},\n"
        "      {name: new, vcpus: 1, memory: 1GiB}]\n",
        NULL);

    return plan_new(snapshot);
}

static Plan *full_plan(void)
{
    Plan *plan = empty_plan();
    Action actions[] = {
        {ACTION_POWER_ON, CAUSE_OVERLOAD, 0, NO_VM, NO_HOST, 1, 0, g_strdup("room")},
        {ACTION_MIGRATE, CAUSE_OVERLOAD, 0, 0, 0, 1, 0, g_strdup("h1 is busy")},
        {ACTION_START, CAUSE_PLACEMENT, 1, 1, NO_HOST, 1, 0, g_strdup("fits \xff")},
        {ACTION_POWER_OFF, CAUSE_ENERGY, 2, NO_VM, NO_HOST, 2, 0, g_strdup("idle")},
    };
    Unresolved item = {CAUSE_RULE, g_strdup("db"), NO_HOST, NO_VM, g_strdup("too few hosts")};

    g_array_append_vals(plan->actions, actions, G_N_ELEMENTS(actions));
    g_array_append_val(plan->unresolved, item);
    g_ptr_array_add(plan->warnings, g_strdup("a\nb"));
    plan->before[0] = (HostLoad){{0.91234, 0.5}, 0.25};
    plan->after[0] = (HostLoad){{0.4, 0.05}, NAN};
    return plan;
}

static void assert_json(const json_t *value, const char *expected)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));

    ck_assert_str_eq(g_strdelimit(text, "\"", '\''), expected);
}

START_TEST(an_action_has_the_keys_of_its_type)
{
    g_autoptr(Plan) plan = full_plan();
    g_autoptr(json_t) json = plan_to_json(plan);

    assert_json(json_object_get(json, "actions"),
                "[{'type':'power_on','host':'h2','cause':'overload','batch':0,'reason':'room'},"
                "{'type':'migrate','vm':'web\\u001B','uuid':'u','from':'h1','to':'h2',"
                "'cause':'overload','batch':0,'reason':'h1 is busy'},"
                "{'type':'start','vm':'new','to':'h2','cause':'placement','batch':1,"
                "'reason':'fits \ufffd'},"
                "{'type':'power_off','host':'h3','cause':'energy','batch':2,'reason':'idle'}]");
    assert_json(json_object_get(json, "unresolved"),
                "[{'kind':'rule','subject':'db','reason':'too few hosts'}]");
    assert_json(json_array_get(json_object_get(json, "hosts"), 0),
                "{'name':'h1','state':'up','before':{'cpu':0.9123,'memory':0.5,'allocated':0.25},"
                "'after':{'cpu':0.4,'memory':0.05,'allocated':null}}");
}
END_TEST

START_TEST(the_text_is_printable_and_lists_only_hosts_that_change)
{
    g_autoptr(Plan) plan = full_plan();
    g_autoptr(json_t) json = plan_to_json(plan);
    g_autofree char *text = plan_json_to_text(json);

    ck_assert_str_eq(text, "Actions:\n"
                           "  1. power on h2 (overload)\n"
                           "     room\n"
                           "  2. migrate web\\x1b from h1 to h2 (overload)\n"
                           "     h1 is busy\n"
                           "  3. start new on h2 (placement)\n"
                           "     fits \ufffd\n"
                           "  4. power off h3 (energy)\n"
                           "     idle\n"
                           "\nLoad before and after:\n"
                           "  HOST           CPU        MEMORY  ALLOCATED\n"
                           "  h1     91% ->  40%   50% ->   5%          -\n"
                           "\nUnresolved:\n"
                           "  db (rule): too few hosts\n"
                           "\nWarnings:\n"
                           "  a\\nb\n");
}
END_TEST

START_TEST(an_optional_resource_is_shown_only_where_it_is_declared)
{
    g_autoptr(Plan) plan = full_plan();

    plan->snapshot->hosts[1].spec->network_bytes_per_s = GIB;
    plan->after[1].of[RESOURCE_NETWORK] = 0.2;

    g_autoptr(json_t) json = plan_to_json(plan);
    g_autofree char *text = plan_json_to_text(json);
    assert_contains(text, "  HOST           CPU        MEMORY     ALLOCATED       NETWORK\n"
                          "  h1     91% ->  40%   50% ->   5%             -             -\n"
                          "  h2      0% ->   0%    0% ->   0%    0% ->   0%    0% ->  20%\n");
}
END_TEST

START_TEST(an_empty_plan_says_so)
{
    g_autoptr(Plan) plan = empty_plan();
    g_autoptr(json_t) json = plan_to_json(plan);
    g_autofree char *text = plan_json_to_text(json);

    assert_json(json_object_get(json, "unresolved"), "[]");
    ck_assert_str_eq(text, "No actions.\n");
}
END_TEST

SUITE(codec_plan, an_action_has_the_keys_of_its_type,
      the_text_is_printable_and_lists_only_hosts_that_change,
      an_optional_resource_is_shown_only_where_it_is_declared, an_empty_plan_says_so)

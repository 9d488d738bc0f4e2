/* Tests of reading and writing cluster files, and of --set. */
#include "base/units.h"
#include "codec/cluster_file.h"
#include "codec/json.h"
#include "codec/plan_json.h"
#include "codec/tables.h"
#include "policies/policies.h"
#include "tests/unit/suite.h"

/* Sets every key to something other than its default, in the form that the writer gives it. */
#define FULL_CLUSTER "tests/unit/codec_cluster.yaml"

#define HOST "hosts:\n- {name: h1, cpus: 4, memory: 8GiB}\n"
#define VM HOST "vms:\n- {name: a, vcpus: 1, memory: 1GiB"

static Snapshot *accepted(const char *text)
{
    g_autoptr(GError) error = NULL;
    Snapshot *snapshot = cluster_file_parse(text, &error);

    ck_assert_msg(snapshot, "%s", error ? error->message : "");
    return snapshot;
}

static void assert_refused(const char *text, const char *message)
{
    g_autoptr(GError) error = NULL;

    ck_assert_msg(!cluster_file_parse(text, &error), "accepted %s", text);
    assert_contains(error->message, message);
}

static char *contents(const char *path)
{
    char *text = NULL;

    ck_assert_msg(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    return text;
}

static void assert_written_as(const Snapshot *snapshot, const char *expected)
{
    g_autofree char *text = cluster_file_write(snapshot, SYNTAX_YAML);
    g_auto(GStrv) got = g_strsplit(text, "\n", -1);
    g_auto(GStrv) wanted = g_strsplit(expected, "\n", -1);

    for (size_t i = 0; got[i] || wanted[i]; i++)
        ck_assert_pstr_eq(got[i], wanted[i]);
}

START_TEST(every_key_survives_yaml_json_and_a_copy)
{
    g_autofree char *text = contents(FULL_CLUSTER);
    g_autoptr(Snapshot) snapshot = accepted(text);
    g_autofree char *json = cluster_file_write(snapshot, SYNTAX_JSON);
    g_autoptr(json_t) valid = json_loads(json, JSON_REJECT_DUPLICATES, NULL);
    g_autoptr(Snapshot) from_json = accepted(json);
    g_autoptr(Snapshot) copy = snapshot_copy(snapshot);

    ck_assert_ptr_nonnull(valid);
    assert_written_as(snapshot, text);
    assert_written_as(from_json, text);

    settings_unref(copy->settings);
    copy->settings = settings_copy(snapshot->settings);
    host_spec_unref(copy->hosts[0].spec);
    copy->hosts[0].spec = host_spec_copy(snapshot->hosts[0].spec);
    vm_spec_unref(copy->vms[0].spec);
    copy->vms[0].spec = vm_spec_copy(snapshot->vms[0].spec);
    rule_unref(copy->rules->pdata[0]);
    copy->rules->pdata[0] = rule_copy(snapshot->rules->pdata[0]);
    g_clear_pointer(&snapshot, snapshot_unref);
    assert_written_as(copy, text);
}
END_TEST

static Snapshot *random_cluster(GRand *random)
{
    g_autoptr(Settings) settings = settings_new();
    Snapshot *snapshot = snapshot_new(settings, 0, 0);

    for (int i = 0; i < 5; i++) {
        g_autofree char *name = g_strdup_printf("h%d", i);
        HostSpec *spec = host_spec_new(name);

        spec->cpus = 8;
        spec->cpu_speed = g_rand_double_range(random, 0.8, 1.2);
        spec->memory_bytes = 64 * GIB + g_rand_int(random);
        snapshot_add_host(snapshot, host_make(spec))->cpu_other = g_rand_double(random);
    }
    for (int i = 0; i < 20; i++) {
        g_autofree char *name = g_strdup_printf("vm%d", i);
        VmSpec *spec = vm_spec_new(name);
        double samples[7];

        spec->vcpus = 2;
        spec->memory_bytes = GIB + g_rand_int(random);
        for (size_t s = 0; s < G_N_ELEMENTS(samples); s++)
            samples[s] = g_rand_double_range(random, 0, 2);
        vm_set_samples(snapshot_add_vm(snapshot, vm_make(spec, i % 2)), samples,
                       G_N_ELEMENTS(samples), 3);
    }
    return snapshot;
}

static json_t *plan_of(Snapshot *snapshot)
{
    g_autoptr(Plan) plan = planner_plan(snapshot, policies_find(snapshot->settings->policy, NULL));

    return plan_to_json(plan);
}

START_TEST(a_saved_snapshot_gives_the_same_plan)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 20; round++) {
        g_autoptr(Snapshot) snapshot = random_cluster(random);
        g_autofree char *text = cluster_file_write(snapshot, round % 2 ? SYNTAX_JSON : SYNTAX_YAML);
        g_autoptr(Snapshot) back = accepted(text);
        g_autoptr(json_t) first = plan_of(snapshot);
        g_autoptr(json_t) second = plan_of(back);

        for (int i = 0; i < snapshot->vm_count; i++)
            ck_assert_double_eq(back->vms[i].cpu_used, snapshot->vms[i].cpu_used);
        ck_assert_uint_gt(json_array_size(json_object_get(first, "actions")), 0);
        ck_assert(json_equal(first, second));
    }
}
END_TEST

START_TEST(the_manuals_example_is_a_cluster)
{
    g_autofree char *manual = contents("docs/cluster-file.md");
    g_auto(GStrv) parts = g_regex_split_simple("```(?:yaml)?\\n", strstr(manual, "```yaml"), 0, 0);
    g_autoptr(Snapshot) snapshot = accepted(parts[1]);

    ck_assert_int_eq(snapshot->vm_count, 3);
}
END_TEST

START_TEST(keys_reach_their_members)
{
    g_autoptr(Snapshot) snapshot = cluster_file_load(FULL_CLUSTER, NULL);
    const Vm *vm = &snapshot->vms[0];

    ck_assert_int_eq(snapshot->wall_ms, 1896076800123);
    ck_assert_int_eq(snapshot->settings->power.min_off_ms, 4 * MINUTE_MS);
    ck_assert_int_eq(snapshot->hosts[0].state, HOST_MAINTENANCE);
    ck_assert_int_eq(vm->migrating_to, 1);
    ck_assert_int_eq(vm->sample_count, 4);
    ck_assert_int_eq(vm->window_count, 2);
    ck_assert(vm->samples[0] == 9 && vm->cpu_used == 1.75);
    ck_assert_int_eq(vm->spec->needs.cpu_mode, CPU_MODE_PASSTHROUGH);
    ck_assert_int_eq(vm->spec->needs.hugepage_bytes, -1);
}
END_TEST

START_TEST(what_is_left_out_takes_its_default)
{
    g_autoptr(Snapshot) snapshot = accepted(VM "}\nsettings:\nrules:\n");
    const Vm *vm = &snapshot->vms[0];

    ck_assert_int_eq(snapshot->settings->failover, 1);
    ck_assert_int_eq(snapshot->settings->max_moves, NO_LIMIT);
    ck_assert(resources[RESOURCE_CPU].capacity(snapshot->hosts[0].spec) == 4);
    ck_assert_int_eq(snapshot->hosts[0].overloaded_ms, INT64_MAX);
    ck_assert_int_eq(vm->host, NO_HOST);
    ck_assert_int_eq(vm->memory_used_bytes, GIB);
    ck_assert(vm->cpu_used == 0 && isnan(vm->cpu_delay));

    g_autofree char *expected = g_strdup_printf(
        "version: 1\nsettings:\n  policy: %s\nhosts:\n  - {name: h1, cpus: 4, memory: 8GiB}\n"
        "vms:\n  - {name: a, vcpus: 1, memory: 1GiB}\n",
        snapshot->settings->policy);
    assert_written_as(snapshot, expected);
}
END_TEST

START_TEST(an_empty_cluster_reads_back)
{
    g_autoptr(Snapshot) snapshot = accepted("{version: 1.0, hosts: []}");
    g_autofree char *text = cluster_file_write(snapshot, SYNTAX_YAML);
    g_autoptr(Snapshot) back = accepted(text);

    ck_assert_int_eq(back->host_count, 0);
}
END_TEST

START_TEST(easier_spellings_give_the_same_model)
{
    g_autoptr(Snapshot) snapshot =
        accepted("vms: [{name: a, uuid: AB, host: h1, vcpus: 1, memory: 1GiB, cpu_used: []}]\n"
                 "settings: {shared_storage: /srv//images/}\n"
                 "hosts: [{name: h1, cpus: 4, memory: 8GiB, state: off, labels: {rack: 1},\n"
                 "         watts: hpproliantml110g4xeon3040, facts: {cpu: {features: [b, a]}}}]\n");
    const HostSpec *spec = snapshot->hosts[0].spec;

    ck_assert_str_eq(snapshot->vms[0].spec->uuid, "ab");
    ck_assert_int_eq(snapshot->vms[0].host, 0);
    ck_assert_str_eq(snapshot->settings->shared_storage[0], "/srv/images");
    ck_assert_int_eq(snapshot->hosts[0].state, HOST_OFF);
    ck_assert_str_eq(host_label(spec, "rack"), "1");
    ck_assert_double_eq_tol(host_watts(spec, 0.55), 104, 1e-9);
    ck_assert_str_eq(spec->facts->cpu.features[0], "a");
}
END_TEST

START_TEST(conflicts_between_entries_have_a_position_too)
{
    assert_refused(HOST "- {name: h1, cpus: 1, memory: 1GiB}",
                   "3:10: hosts[1].name: duplicate name \"h1\", first given on line 2");
    assert_refused(VM ", host: hl}",
                   "4:43: vms[0].host: unknown host \"hl\"; did you mean \"h1\"?");
    assert_refused(VM ", host: h1, migrating_to: h1}", "a host other than its own");
    assert_refused(VM "}\n- {name: a, vcpus: 1, memory: 1GiB, uuid: b}",
                   "5:10: vms[1].name: duplicate");
    assert_refused(VM ", uuid: B}\n- {name: c, vcpus: 1, memory: 1GiB, uuid: b}", "duplicate uuid");
    assert_refused(
        HOST "settings: {thresholds: {cpu: {low: 0.9}}}",
        "3:30: settings.thresholds.cpu: expected the low cpu threshold (0.9) to be below");
    assert_refused("hosts: [{name: a, cpus: 1, memory: 1GiB, thresholds: {memory: {high: 0.3}}}]",
                   "hosts[0].thresholds.memory: expected the low");
    assert_refused(HOST "settings: {groups: [{name: g, hosts: h1, thresholds: {cpu: {low: 0.8}}}]}",
                   "groups[0].thresholds.cpu: expected the low");
}
END_TEST

START_TEST(impossible_entries_are_refused)
{
    assert_refused("", "\"hosts\" is required");
    assert_refused("version: 2\nnovelty: 1", "version: expected 1");
    assert_refused(HOST "failover: 0", "did you mean \"settings.failover\"?");
    assert_refused("hosts: {h1: {cpus: 1}}", "hosts: expected a list");
    assert_refused("hosts: [{name: a, memory: 1GiB}]", "hosts[0]: \"cpus\" is required");
    assert_refused("hosts: [{name: a, cpus: 0, memory: 1GiB}]", "cpus: expected at least 1");
    assert_refused("hosts: [{name: a, memory: 1GiB, reserved_memory: 2GiB}]", "no more than");
    assert_refused("hosts: [{name: a, labels: [ssd]}]", "a label such as rack=a");
    assert_refused("hosts: [{name: a, labels: [r=1, r=2]}]", "duplicate label \"r\"");
    assert_refused("hosts: [{name: a, watts: 200}]", "from idle to full load");
    assert_refused("hosts: [{name: a, watts: IbmX3250XeonX347}]",
                   "did you mean \"IbmX3250XeonX3470\"");
    assert_refused(VM ", cpu_used: [1, -2]}", "cpu_used[1]: expected at least 0");
    assert_refused(VM ", cpu_used: .nan}", "expected a number");
    assert_refused(VM ", priority: high}", "priority: expected a whole number");
    assert_refused(VM ", priority: 1.5}", "priority: expected a whole number");
    assert_refused(VM ", priority: -1000001}", "priority: expected at least -1000000");
    assert_refused(VM ", priority: 1000001}", "priority: expected at most 1000000");
    assert_refused(VM ", host: h1, lost: true}", "a lost VM has no \"host\"");
    assert_refused(HOST "rules: [{name: r, type: apart}]", "\"vms\" or \"tags\" is required");
    assert_refused(HOST "rules: [{name: r, type: only-on, vms: a}]",
                   "\"hosts\" or \"host_labels\"");
    assert_refused(HOST "rules: [{name: r, type: apart, vms: a, hosts: h1}]", "not for apart");
    assert_refused(HOST "rules: [{name: r, type: together, vms: a, across: r}]",
                   "not for together");
    assert_refused(HOST "settings: {auction: {mu_min: 2}}", "at most mu_max");
}
END_TEST

static void assert_assignment_refused(const char *assignment, const char *message)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GError) error = NULL;

    ck_assert_msg(!settings_assign(settings, assignment, &error), "accepted %s", assignment);
    assert_contains(error->message, message);
}

START_TEST(an_assignment_changes_one_setting)
{
    g_autoptr(Settings) settings = settings_new();

    ck_assert(settings_assign(settings, "thresholds.cpu.high=70%", NULL));
    ck_assert(settings_assign(settings, "shared_storage = [/a, /b]", NULL));
    ck_assert(settings->thresholds.of[RESOURCE_CPU].high == 0.7);
    ck_assert(settings->thresholds.of[RESOURCE_CPU].low == 0.3);
    ck_assert_str_eq(settings->shared_storage[1], "/b");
    assert_assignment_refused("power.enabled=flase",
                              "--set: power.enabled: expected true or false");
    assert_assignment_refused("migration.perhost=1", "did you mean \"per_host\"?");
    assert_assignment_refused("per_host=1", "did you mean \"migration.per_host\"?");
    assert_assignment_refused("thresholds.cpu.high=0.2", "to be below the high one");
    assert_assignment_refused("failover", "expected key=value");
    assert_assignment_refused("failover=", "expected key=value");
    assert_assignment_refused("max_moves=null", "expected key=value");
    assert_assignment_refused("x-a=1", "unknown key");
    assert_assignment_refused("#failover=1", "expected key=value");
}
END_TEST

/* Fails if a table has a key that the round-trip test above does not cover. */
START_TEST(every_setting_is_tested)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *cluster = contents(FULL_CLUSTER);

    yaml_table_keys(&settings_table, "", keys);
    yaml_table_keys(&host_spec_table, "", keys);
    yaml_table_keys(&rule_table, "", keys);
    for (guint i = 0; i < keys->len; i++) {
        const char *dot = strrchr(keys->pdata[i], '.');
        const char *key = dot ? dot + 1 : keys->pdata[i];
        g_autofree char *as_set = g_strconcat(key, ":", NULL);

        ck_assert_msg(strstr(cluster, as_set), "%s does not set %s", FULL_CLUSTER, key);
    }
}
END_TEST

SUITE(codec_cluster, every_key_survives_yaml_json_and_a_copy, a_saved_snapshot_gives_the_same_plan,
      the_manuals_example_is_a_cluster, keys_reach_their_members,
      what_is_left_out_takes_its_default, an_empty_cluster_reads_back,
      easier_spellings_give_the_same_model, conflicts_between_entries_have_a_position_too,
      impossible_entries_are_refused, an_assignment_changes_one_setting, every_setting_is_tested)

/* Runs commands against libvirt's test driver. Migration needs real hosts, so the lab tests it. */
#include "daemon/runner/runner.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"
#include "virt/domain.h"

#define UUID "11111111-2222-3333-4444-555555555555"
#define XML(name, uuid)                                                                            \
    "<domain type='test'><name>" name "</name><uuid>" uuid "</uuid><memory>1024</memory>"          \
    "<os><type>hvm</type></os></domain>"

typedef struct {
    Site *site;
    DaemonConfig *config;
    virConnect *host; /* The driver forgets its domains when its last connection closes. */
    Runner *runner;
    bool answered;
    Event answer;
    char *text;
} Bench;

static void on_answer(void *data, const Event *event)
{
    Bench *bench = data;
    bench->answered = true;
    bench->answer = *event;
    g_free(bench->text);
    bench->text = g_strdup(event->error);
}

/* h1 starts with one running domain, named test. h2 is unreachable. */
static Bench *bench_new(Mode mode)
{
    Bench *bench = g_new0(Bench, 1);
    bench->site = site_new();
    g_autofree char *text = g_strdup_printf(
        "mode: %s\nhosts:\n"
        "- {name: h1, uri: 'test:///default', power: &power {driver: command, on_command: ['true'],"
        "   off_command: [touch, %s/off]}}\n"
        "- {name: h2, uri: 'test://%s/missing.xml', power: {<<: *power, off_command: ['true']}}\n",
        mode_names[mode], bench->site, bench->site);
    g_autoptr(GError) error = NULL;
    bench->config = site_load(bench->site, text, &error);
    ck_assert_msg(bench->config, "%s", error ? error->message : "");
    bench->host = virt_open("test:///default", VIRT_READ_WRITE, NULL);
    bench->runner = runner_new(uv_default_loop(), on_answer, bench);
    return bench;
}

static void bench_free(Bench *bench)
{
    ck_assert(runner_close(bench->runner));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    virConnectClose(bench->host);
    daemon_config_unref(bench->config);
    site_remove(bench->site);
    g_free(bench->text);
    g_free(bench);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

static const Event *run(Bench *bench, CommandType type, const char *from, const char *to)
{
    g_autoptr(Effects) effects = effects_new();
    Command *command = effects_add_command(effects, type);
    command->vm = g_strdup(UUID);
    command->vm_name = g_strdup("new");
    command->from = g_strdup(from);
    command->to = g_strdup(to);
    if (type == COMMAND_START)
        command->start.xml = g_strdup(XML("new", UUID));
    if (type == COMMAND_FINISH) {
        command->finish.xml = g_strdup(XML("new", UUID));
        command->finish.autostart = true;
    }
    bench->answered = false;
    runner_run(bench->runner, bench->config, g_ptr_array_steal_index(effects->commands, 0));
    while (!bench->answered)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    return &bench->answer;
}

static bool was_powered_off(const Bench *bench)
{
    g_autofree char *mark = g_build_filename(bench->site, "off", NULL);
    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

START_TEST(dry_run_refuses_every_change_and_still_reads)
{
    g_autoptr(Bench) bench = bench_new(MODE_DRY_RUN);
    const CommandType changes[] = {COMMAND_MIGRATE,   COMMAND_START,    COMMAND_FINISH,
                                   COMMAND_POWER_OFF, COMMAND_POWER_ON, COMMAND_FENCE};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        ck_assert_int_eq(run(bench, changes[i], "h2", "h1")->result, RESULT_REFUSED);
        ck_assert_str_eq(bench->text, "placerd is in dry-run");
    }
    const CommandType on_storage[] = {COMMAND_REMOVE_VOLUME, COMMAND_DEFINE_SNAPSHOTS,
                                      COMMAND_PREFLIGHT, COMMAND_CREATE_VOLUMES};
    for (size_t i = 0; i < G_N_ELEMENTS(on_storage); i++) {
        run(bench, on_storage[i], "h2", "h1");
        ck_assert_str_eq(bench->text, "placerd is in dry-run");
    }
    /* The last of these was still followed by its inspections. */
    ck_assert_int_eq(bench->answer.inspected.source.state, DOMAIN_UNREACHABLE);
    ck_assert_int_eq(bench->answer.inspected.target.state, DOMAIN_ABSENT);
    ck_assert(run(bench, COMMAND_PROBE, NULL, "h1")->probed.libvirt_answers);
    ck_assert(!run(bench, COMMAND_PROBE, NULL, "h2")->probed.libvirt_answers);
    ck_assert(run(bench, COMMAND_PING, NULL, "h1")->probed.libvirt_answers);
    ck_assert(!run(bench, COMMAND_PING, NULL, "h2")->probed.libvirt_answers);
}
END_TEST

START_TEST(a_vm_starts_transient_and_once_and_is_then_defined)
{
    g_autoptr(Bench) bench = bench_new(MODE_ACTIVE);
    ck_assert_int_eq(run(bench, COMMAND_START, NULL, "h1")->result, RESULT_DONE);
    g_autoptr(virDomain) domain = domain_get(bench->host, UUID, NULL);
    ck_assert(virDomainIsActive(domain) == 1 && virDomainIsPersistent(domain) == 0);
    ck_assert_int_eq(run(bench, COMMAND_START, NULL, "h1")->result, RESULT_REFUSED);

    /* The runner completes what this process began, even after a change to dry-run. */
    bench->config->control->mode = MODE_DRY_RUN;
    for (int repeat = 0; repeat < 2; repeat++)
        ck_assert_int_eq(run(bench, COMMAND_FINISH, NULL, "h1")->result, RESULT_DONE);
    int autostart = 0;
    virDomainGetAutostart(domain, &autostart);
    ck_assert(virDomainIsPersistent(domain) == 1 && autostart);
}
END_TEST

START_TEST(the_source_keeps_its_definition_until_the_target_has_one)
{
    g_autoptr(Bench) bench = bench_new(MODE_ACTIVE);
    g_autoptr(virDomain) domain = virDomainDefineXML(bench->host, XML("new", UUID));
    ck_assert_int_eq(run(bench, COMMAND_FINISH, "h1", "h2")->result, RESULT_REFUSED);
    ck_assert_int_eq(virDomainIsPersistent(domain), 1);
}
END_TEST

START_TEST(a_host_is_powered_off_only_when_libvirt_says_that_it_is_empty)
{
    g_autoptr(Bench) bench = bench_new(MODE_ACTIVE);
    g_autoptr(virDomain) domain = virDomainLookupByName(bench->host, "test");
    ck_assert_int_eq(run(bench, COMMAND_POWER_OFF, NULL, "h2")->result, RESULT_REFUSED);
    ck_assert_int_eq(run(bench, COMMAND_POWER_OFF, NULL, "h1")->result, RESULT_REFUSED);
    virDomainDestroy(domain);
    ck_assert_int_eq(run(bench, COMMAND_POWER_OFF, NULL, "h1")->result, RESULT_REFUSED);
    ck_assert_str_eq(bench->text, "libvirt still has test there");
    ck_assert(!was_powered_off(bench));

    virDomainUndefine(domain);
    ck_assert_int_eq(run(bench, COMMAND_POWER_OFF, NULL, "h1")->result, RESULT_DONE);
    ck_assert(was_powered_off(bench));
}
END_TEST

START_TEST(a_host_that_cannot_be_asked_is_unreachable_and_not_empty)
{
    g_autoptr(Bench) bench = bench_new(MODE_ACTIVE);
    const char *const sources[][2] = {{"h2", "cannot connect"}, {"h9", "no longer in the config"}};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        const Event *seen = run(bench, COMMAND_INSPECT, sources[i][0], "h1");
        ck_assert_int_eq(seen->inspected.source.state, DOMAIN_UNREACHABLE);
        ck_assert_int_eq(seen->inspected.target.state, DOMAIN_ABSENT);
        assert_contains(bench->text, sources[i][1]);
    }
    ck_assert_int_eq(run(bench, COMMAND_MIGRATE, "h1", "h9")->result, RESULT_REFUSED);
}
END_TEST

SUITE(daemon_runner, dry_run_refuses_every_change_and_still_reads,
      a_vm_starts_transient_and_once_and_is_then_defined,
      the_source_keeps_its_definition_until_the_target_has_one,
      a_host_is_powered_off_only_when_libvirt_says_that_it_is_empty,
      a_host_that_cannot_be_asked_is_unreachable_and_not_empty)

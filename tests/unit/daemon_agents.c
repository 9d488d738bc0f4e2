/* The server and the agent's own link, with real TLS on loopback. */
#include "suite.h"

#include "agent/daemon_link.h"
#include "agent/timing.h"
#include "daemon/agents/server.h"
#include "net/authority.h"

#include <glib/gstdio.h>
#include <unistd.h>

typedef struct {
    char *directory;
    int log_fd;
    uv_loop_t loop;
    Agents *agents;
    Dispatcher *dispatcher;
    char *address;
    GPtrArray *links;
    GPtrArray *configs;
    bool h1_is_gone;
    Report *report;
} Rig;

/* Not UV_RUN_ONCE, which before libuv 1.44 goes on to block after an idle callback. */
#define RUN_UNTIL(rig, condition)                                                                  \
    for (; !(condition); g_usleep(G_TIME_SPAN_MILLISECOND))                                        \
    uv_run(&(rig)->loop, UV_RUN_NOWAIT)

static bool is_host(void *data, const char *host)
{
    return g_str_equal(host, "h2") || (g_str_equal(host, "h1") && !((Rig *)data)->h1_is_gone);
}

static void on_report(void *data, const char *host, Report *report)
{
    Rig *rig = data;
    ck_assert_str_eq(host, "h1");
    report_free(rig->report);
    rig->report = report;
}

static unsigned on_welcome(void *data G_GNUC_UNUSED)
{
    return 0;
}

static Credentials *try_load(const Rig *rig, const char *cert, const char *key, GError **error)
{
    TlsFiles files = {
        g_strdup_printf("%s/ca.pem", rig->directory),
        g_strdup_printf("%s/%s.pem", rig->directory, cert),
        g_strdup_printf("%s/%s.key", rig->directory, key),
        g_strdup_printf("%s/crl.pem", rig->directory),
    };
    Credentials *credentials = credentials_load(&files, error);
    tls_files_clear(&files);
    return credentials;
}

static void issue(const Rig *rig, const char *name, int64_t lifetime_s)
{
    ck_assert(authority_issue(rig->directory, name, NULL, lifetime_s, NULL));
}

static void reload(Rig *rig, const char *const *shared_storage)
{
    g_autoptr(Credentials) credentials = try_load(rig, "daemon", "daemon", NULL);
    agents_reload(rig->agents, credentials, shared_storage);
}

static Rig *rig_new(void)
{
    Rig *rig = g_new0(Rig, 1);
    rig->directory = g_dir_make_tmp("agents-XXXXXX", NULL);
    g_autofree char *log = g_build_filename(rig->directory, "log", NULL);
    rig->log_fd = dup(STDERR_FILENO);
    ck_assert_ptr_nonnull(freopen(log, "w", stderr));
    ck_assert(authority_create(rig->directory, NULL));
    issue(rig, "daemon", CERTIFICATE_LIFETIME_S);
    issue(rig, "h1", CERTIFICATE_LIFETIME_S);

    uv_loop_init(&rig->loop);
    g_autoptr(Credentials) credentials = try_load(rig, "daemon", "daemon", NULL);
    rig->agents = agents_listen(&rig->loop, "127.0.0.1:0", credentials, NULL,
                                &(AgentsCallbacks){is_host, on_report, rig, NULL}, NULL);
    rig->address = g_strdup_printf("127.0.0.1:%d", agents_port(rig->agents));
    rig->dispatcher = dispatcher_new(&rig->loop);
    rig->links = g_ptr_array_new_with_free_func((GDestroyNotify)daemon_link_close);
    rig->configs = g_ptr_array_new_with_free_func((GDestroyNotify)agent_config_free);
    return rig;
}

static void remove_directory(const char *path)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_unlink(file);
    }
    g_rmdir(path);
}

static void rig_free(Rig *rig)
{
    fflush(stderr);
    dup2(rig->log_fd, STDERR_FILENO);
    close(rig->log_fd);
    g_ptr_array_unref(rig->links);
    dispatcher_close(rig->dispatcher);
    agents_close(rig->agents);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&rig->loop), 0);
    g_ptr_array_unref(rig->configs);
    remove_directory(rig->directory);
    report_free(rig->report);
    g_free(rig->address);
    g_free(rig->directory);
    g_free(rig);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

static int count_logged(const Rig *rig, const char *part)
{
    g_autofree char *path = g_build_filename(rig->directory, "log", NULL);
    g_autofree char *log = NULL;
    fflush(stderr);
    ck_assert(g_file_get_contents(path, &log, NULL, NULL));
    int count = 0;
    for (const char *found = log; (found = strstr(found, part)); found++)
        count++;
    return count;
}

static DaemonLink *dial(Rig *rig, const char *name, const char *certificate)
{
    AgentConfig *config = g_new0(AgentConfig, 1);
    config->name = g_strdup(name);
    config->interval_ms = MINUTE_MS;
    config->credentials = try_load(rig, certificate, certificate, NULL);
    ck_assert_ptr_nonnull(config->credentials);
    g_ptr_array_add(rig->configs, config);
    DaemonLink *link =
        daemon_link_open(&rig->loop, rig->dispatcher, config, rig->address, on_welcome, NULL);
    g_ptr_array_add(rig->links, link);
    return link;
}

static DaemonLink *connect_h1(Rig *rig)
{
    DaemonLink *link = dial(rig, "h1", "h1");
    RUN_UNTIL(rig, daemon_link_is_up(link));
    return link;
}

static void send_sample(DaemonLink *link, int vm_count)
{
    g_autoptr(Sample) sample = sample_new();
    g_autofree char *padding = g_strnfill(1500, 'x');
    sample->began_ms = timing_now_ms();
    sample->facts = wire_spec_encode_host(&(HostFacts){.cpus = 4, .memory_bytes = GIB});
    for (int i = 0; i < vm_count; i++) {
        VmSpec spec = {.name = padding, .vcpus = 1, .memory_bytes = MIB};
        SampledVm vm = {.spec = wire_spec_encode_vm(&spec)};
        g_snprintf(vm.counters.uuid, sizeof vm.counters.uuid, "00000000-0000-4000-8000-%012d", i);
        g_array_append_val(sample->vms, vm);
    }
    daemon_link_send_sample(link, sample);
}

START_TEST(the_largest_report_arrives)
{
    g_autoptr(Rig) rig = rig_new();
    DaemonLink *link = connect_h1(rig);
    send_sample(link, WIRE_MAX_ITEMS);
    RUN_UNTIL(rig, rig->report);
    ck_assert_uint_eq(rig->report->vms->len, WIRE_MAX_ITEMS);
    ck_assert_int_eq(rig->report->interval_ms, MINUTE_MS);
    ck_assert_str_eq(agents_info(rig->agents, "h1").version, PLACERD_VERSION);
    ck_assert(!agents_info(rig->agents, "h2").connected);
}
END_TEST

START_TEST(a_delayed_report_keeps_its_age)
{
    g_autoptr(Rig) rig = rig_new();
    DaemonLink *link = connect_h1(rig);
    send_sample(link, 1);
    uv_update_time(&rig->loop);
    int64_t sent_ms = (int64_t)uv_now(&rig->loop);
    g_usleep(50000);
    RUN_UNTIL(rig, rig->report);
    ck_assert_int_le(rig->report->sampled_ms, sent_ms);
    ck_assert_int_gt(rig->report->sampled_ms, sent_ms - MINUTE_MS);
}
END_TEST

START_TEST(a_stale_or_lost_agent_is_given_as_the_problem)
{
    g_autoptr(Rig) rig = rig_new();
    DaemonLink *link = connect_h1(rig);
    daemon_link_send_stale(link, "stuck");
    RUN_UNTIL(rig, agents_info(rig->agents, "h1").problem);
    ck_assert(agents_info(rig->agents, "h1").connected);
    ck_assert_str_eq(agents_info(rig->agents, "h1").problem, "stuck");
    g_ptr_array_remove(rig->links, link);
    RUN_UNTIL(rig, !agents_info(rig->agents, "h1").connected);
    assert_contains(agents_info(rig->agents, "h1").problem, "its agent is gone");
    ck_assert_ptr_null(rig->report);
}
END_TEST

static void assert_refused(Rig *rig, DaemonLink *link, const char *reason)
{
    uint64_t before = agents_counts(rig->agents).refusals;
    RUN_UNTIL(rig, agents_counts(rig->agents).refusals >= before + 2);
    ck_assert(!daemon_link_is_up(link));
    g_autofree char *line = g_strconcat("refused a peer at 127.0.0.1: ", reason, NULL);
    ck_assert_msg(count_logged(rig, line) == 1, "not logged once: %s", line);
    g_ptr_array_remove(rig->links, link);
}

START_TEST(an_agent_speaks_only_for_its_own_host)
{
    g_autoptr(Rig) rig = rig_new();
    assert_refused(rig, dial(rig, "h2", "h1"), "it claims to be h2, but its certificate is for h1");
    assert_contains(agents_info(rig->agents, "h2").problem, "it claims to be h2");
    issue(rig, "h9", CERTIFICATE_LIFETIME_S);
    assert_refused(rig, dial(rig, "h9", "h9"), "h9 is not among the daemon's hosts");
    g_auto(GStrv) unnamed = agents_unnamed_failures(rig->agents);
    assert_contains(unnamed[0], "a peer at 127.0.0.1 failed: h9 is not among");
    DaemonLink *first = connect_h1(rig);
    ck_assert_ptr_null(agents_unnamed_failures(rig->agents));
    assert_refused(rig, dial(rig, "h1", "h1"), "another agent, at 127.0.0.1, is reporting for h1");
    ck_assert(daemon_link_is_up(first));
}
END_TEST

START_TEST(another_authority_is_not_trusted)
{
    g_autoptr(Rig) rig = rig_new();
    g_autofree char *other = g_build_filename(rig->directory, "other", NULL);
    ck_assert(authority_create(other, NULL) && authority_issue(other, "h1", NULL, 60, NULL));
    DaemonLink *link = dial(rig, "h1", "other/h1");
    remove_directory(other);
    assert_refused(rig, link, "its certificate, for h1, is not from a trusted authority");
    ck_assert_int_ge(count_logged(rig, "it does not accept our certificate"), 1);
    assert_contains(agents_info(rig->agents, "h1").problem, "is not from a trusted authority");
    ck_assert(!agents_info(rig->agents, "h2").handshake_failed);
}
END_TEST

START_TEST(revoking_drops_a_connected_agent)
{
    g_autoptr(Rig) rig = rig_new();
    DaemonLink *link = connect_h1(rig);
    g_autofree char *path = g_build_filename(rig->directory, "h1.pem", NULL);
    g_autofree char *serial = authority_serial_of(rig->directory, path, NULL);
    ck_assert(authority_revoke(rig->directory, serial, NULL));
    reload(rig, NULL);
    send_sample(link, 1);
    RUN_UNTIL(rig, !daemon_link_is_up(link));
    ck_assert_ptr_null(rig->report);
    assert_contains(agents_info(rig->agents, "h1").problem, "has been revoked");
    assert_refused(rig, link, "its certificate, for h1, has been revoked");
}
END_TEST

START_TEST(expiry_is_warned_of_and_then_enforced)
{
    g_autoptr(Rig) rig = rig_new();
    issue(rig, "h2", 8); /* ample for a handshake on a crowded machine */
    DaemonLink *link = dial(rig, "h2", "h2");
    RUN_UNTIL(rig, daemon_link_is_up(link));
    ck_assert_int_eq(count_logged(rig, "the certificate of h2 expires on"), 1);
    while (time(NULL) <= agents_info(rig->agents, "h2").certificate_expiry_s)
        g_usleep(100000);
    send_sample(link, 1);
    RUN_UNTIL(rig, !daemon_link_is_up(link));
    assert_refused(rig, link, "its certificate, for h2, has expired");

    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(try_load(rig, "h2", "h2", &error));
    assert_contains(error->message, "h2.pem: the certificate expired on");
}
END_TEST

START_TEST(the_daemon_must_have_the_name_expected)
{
    g_autoptr(Rig) rig = rig_new();
    dial(rig, "h1", "h1");
    ((AgentConfig *)rig->configs->pdata[0])->daemon_name = g_strdup("control.example");
    RUN_UNTIL(rig, count_logged(rig, "is for daemon, not control.example; add that with"));
    RUN_UNTIL(rig, agents_info(rig->agents, "h1").handshake_failed);
    assert_contains(
        agents_info(rig->agents, "h1").problem,
        "it left after seeing placerd's certificate, which is for daemon, 127.0.0.1, ::1");
    ck_assert_ptr_null(agents_info(rig->agents, "h1").version);
}
END_TEST

START_TEST(a_reload_reaches_connected_agents)
{
    g_autoptr(Rig) rig = rig_new();
    DaemonLink *link = connect_h1(rig);
    reload(rig, (const char *const[]){"/srv/images", NULL});
    RUN_UNTIL(rig, daemon_link_shared_storage(link));
    ck_assert_str_eq(daemon_link_shared_storage(link)[0], "/srv/images");

    rig->h1_is_gone = true;
    reload(rig, NULL);
    ck_assert_int_eq(agents_counts(rig->agents).connected, 0);
    RUN_UNTIL(rig, !daemon_link_is_up(link));
}
END_TEST

START_TEST(bad_credentials_name_the_file)
{
    g_autoptr(Rig) rig = rig_new();
    static const char *const cases[][3] = {
        {"h1", "daemon", "daemon.key is not the key of"},
        {"h7", "h1", "h7.pem: No such file"},
        {"crl", "h1", "crl.pem: expected a certificate in PEM form"},
        {"vast", "h1", "vast.pem: expected a file of at most 16 MiB"},
    };
    g_autofree char *vast = g_build_filename(rig->directory, "vast.pem", NULL);
    ck_assert(g_file_set_contents(vast, "", 0, NULL) && truncate(vast, 16 * MIB + 1) == 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(try_load(rig, cases[i][0], cases[i][1], &error));
        assert_contains(error->message, cases[i][2]);
    }
}
END_TEST

SUITE(daemon_agents, the_largest_report_arrives, a_delayed_report_keeps_its_age,
      a_stale_or_lost_agent_is_given_as_the_problem, an_agent_speaks_only_for_its_own_host,
      another_authority_is_not_trusted, revoking_drops_a_connected_agent,
      expiry_is_warned_of_and_then_enforced, the_daemon_must_have_the_name_expected,
      a_reload_reaches_connected_agents, bad_credentials_name_the_file)

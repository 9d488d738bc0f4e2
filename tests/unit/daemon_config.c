/* Loading placerd.yaml: defaults, validation and reloads. */
#include "base/units.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"

static DaemonConfig *load(const Site *site, const char *text)
{
    g_autoptr(GError) error = NULL;
    DaemonConfig *config = site_load(site, text, &error);
    ck_assert_msg(config, "%s", error ? error->message : "");
    return config;
}

static const HostConfig *host_at(const DaemonConfig *config, int index)
{
    return &g_array_index(config->control->hosts, HostConfig, index);
}

START_TEST(a_minimal_file_is_a_dry_run_that_trusts_the_agents)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) config = load(site, ONE_HOST);
    ck_assert_int_eq(config->control->mode, MODE_DRY_RUN);
    ck_assert_ptr_nonnull(config->control->policy);
    ck_assert_str_eq(config->listen, "0.0.0.0:7447");
    ck_assert_ptr_null(config->http);
    ck_assert_str_eq(config->control_socket, "/run/placerd/control.sock");
    ck_assert(g_str_has_prefix(config->state_dir, site));
    ck_assert_str_eq(daemon_config_host(config, "h1")->peer_uri, "qemu+tls://h1/system");
    ck_assert_ptr_null(daemon_config_host(config, "h2"));

    const HostConfig *host = host_at(config, 0);
    ck_assert(host->spec->cpus == 0 && host->spec->cpu_speed == 0 && host->spec->memory_bytes == 0);
    ck_assert(host->count_host_load && !host->spec->can_power && !host->wake_path);
    ck_assert_int_eq(host->state, HOST_UP);
}
END_TEST

START_TEST(hosts_rules_and_settings_reach_the_controller)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) config = load(
        site, "mode: approve\nwindow: 1m\nrules: [{name: db, type: apart, vms: [a, b]}]\nhosts:\n"
              "- {name: h1, uri: 'qemu:///system', peer_uri: 'qemu+tls://h1/system', cpus: 4,\n"
              "   migration_address: 'fd00::1', state: excluded, count_host_load: No}\n"
              "- {name: h2, uri: 'qemu+ssh://h2/system', state: maintenance, labels: {rack: b},\n"
              "   power: {driver: ipmi, address: bmc, user: u, password_file: p}}\n");
    ck_assert_int_eq(config->control->mode, MODE_APPROVE);
    ck_assert_int_eq(config->control->settings->window_ms, MINUTE_MS);
    ck_assert_int_eq(config->control->rules->len, 1);
    ck_assert_str_eq(daemon_config_host(config, "h1")->peer_uri, "qemu+tls://h1/system");
    ck_assert_str_eq(daemon_config_host(config, "h1")->migration_address, "fd00::1");
    ck_assert_int_eq(host_at(config, 0)->spec->cpus, 4);
    ck_assert_int_eq(host_at(config, 0)->state, HOST_EXCLUDED);
    ck_assert(!host_at(config, 0)->count_host_load);
    ck_assert_int_eq(host_at(config, 1)->state, HOST_MAINTENANCE);
    ck_assert_str_eq(host_label(host_at(config, 1)->spec, "rack"), "b");
    ck_assert(host_at(config, 1)->spec->can_power && host_at(config, 1)->wake_path);
    ck_assert(!host_at(config, 1)->wake_trusted);
}
END_TEST

START_TEST(quiet_hours_take_days_and_spans_of_days)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) config =
        load(site, ONE_HOST "quiet_hours:\n- {days: mon-fri, from: 8:00, to: '18:30'}\n"
                            "- {days: [Saturday - Mon, wed], from: 22:00, to: 06:00}\n"
                            "- {from: 00:00, to: 24:00}\n");
    const QuietHours expected[] = {{0x1f, 480, 1110}, {0x65, 1320, 360}, {0x7f, 0, 1440}};
    ck_assert_int_eq(config->control->quiet_hours->len, G_N_ELEMENTS(expected));
    ck_assert_mem_eq(config->control->quiet_hours->data, expected, sizeof expected);
}
END_TEST

START_TEST(a_store_needs_only_its_urls)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) config =
        load(site, ONE_HOST "store: {etcd: ['HTTPS://e1/', 'http://[::1]:1'], prefix: /a}\n");
    g_autofree char *urls = g_strjoinv(" ", config->store->endpoints);
    ck_assert_str_eq(urls, "https://e1:2379 http://[::1]:1");
    ck_assert_str_eq(config->store->prefix, "/a/");
    ck_assert_str_eq(config->store->name, g_get_host_name());
    ck_assert_int_eq(config->store->lease_ms, 10 * SECOND_MS);
}
END_TEST

START_TEST(the_hosts_that_run_etcd_are_known_by_their_names)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) config =
        load(site, "store: {etcd: ['https://H1.example', 'https://10.0.0.2', 'https://h33']}\n"
                   "hosts: [{name: h1, uri: 'a://b'}, {name: h2, uri: 'a://u@10.0.0.2/system'},\n"
                   "        {name: h3, uri: 'a://h3'}, {name: '10', uri: 'a:///system'}]\n");
    for (guint i = 0; i < config->control->hosts->len; i++)
        ck_assert_int_eq(g_array_index(config->control->hosts, HostConfig, i).runs_etcd, i < 2);
}
END_TEST

START_TEST(mistakes_are_refused_with_their_place)
{
    static const char *const cases[][2] = {
        {"mode: activ\n" ONE_HOST, ":1:7: mode: "},
        {"policy: balanse\n" ONE_HOST, ":1:9: policy: unknown policy \"balanse\"; did you mean"},
        {"listen: 7447\n" ONE_HOST, ":1:9: listen: "},
        {"http: [a]\n" ONE_HOST, ":1:7: http: "},
        {"http_hosts: 'https://a'\n" ONE_HOST, "http_hosts: expected one name or address"},
        {"http_hosts: [a, '*']\n" ONE_HOST, "http_hosts[1]: expected one name or address"},
        {"store: {etcd: 'https://e1', tls: {ca: ca.pem}}\n" ONE_HOST, "the agents' authority"},
        {"store: {name: a}\n" ONE_HOST, "store: \"etcd\" is required"},
        {"store: {etcd: []}\n" ONE_HOST, "at least one member"},
        {"store: {etcd: 'e1:2379'}\n" ONE_HOST, ":1:15: store.etcd: expected one URL such as"},
        {"store: {etcd: 'http://e1,http://e2'}\n" ONE_HOST, "expected one URL"},
        {"store: {etcd: ['http://e1', 'http://u:p@e2']}\n" ONE_HOST, "etcd[1]: expected one URL"},
        {"store: {etcd: 'http://e1', lease: 3500ms}\n" ONE_HOST, "expected whole seconds"},
        {"store: {etcd: 'http://e1', tls: {ca: ca.pem}}\n" ONE_HOST, "would not use it"},
        {"store: {etcd: 'https://e1', tls: {cert: ca.pem}}\n" ONE_HOST, "both cert and key"},
        {"store: {etcd: 'https://e1', tls: {ca: daemon.key}}\n" ONE_HOST, "store.tls.ca: "},
        {"hosts: []\n", "expected at least one host"},
        {"mode: active\n", "\"hosts\" is required"},
        {"hosts: [{name: h1}]\n", "hosts[0]: \"uri\" is required"},
        {"hosts: [{name: h1, uri: 'h1:16514'}]\n", "hosts[0].uri: expected a libvirt URI"},
        {"hosts: [{name: h1, uri: 'a://', state: off}]\n", "hosts[0].state: "},
        {"hosts: [{name: h1, uri: 'a://', migration_address: 'tcp://b'}]\n", "no scheme or port"},
        {"hosts: [{name: h1, uri: 'a://'}, {name: h1, uri: 'b://'}]\n", "duplicate name \"h1\""},
        {"hosts: [{name: h1, uri: 'a://', thresholds: {cpu: {high: 0.2}}}]\n", "hosts[0].thresh"},
        {"quiet_hours: [{from: 8, to: '9:00'}]\n" ONE_HOST, "expected a time of day"},
        {"quiet_hours: [{from: '8:00', to: '24:01'}]\n" ONE_HOST, "expected a time of day"},
        {"quiet_hours: [{from: '8:00', to: '8:00'}]\n" ONE_HOST, "a whole day is 00:00 to 24:00"},
        {"quiet_hours: [{days: [], from: '8:00', to: '9:00'}]\n" ONE_HOST, "expected days such as"},
        {"quiet_hours: [{days: mon-, from: '8:00', to: '9:00'}]\n" ONE_HOST, "expected days such"},
    };
    g_autoptr(Site) site = site_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_msg(!site_load(site, cases[i][0], &error), "accepted: %s", cases[i][0]);
        assert_contains(error->message, cases[i][1]);
        ck_assert_int_eq(error_exit_status(error), EXIT_USAGE);
    }
}
END_TEST

#define IPMI "driver: ipmi, user: u, password_file: p, address: "
#define REDFISH "driver: redfish, user: u, password_file: p, address: "
#define COMMAND "driver: command, on_command: wake, off_command: "

START_TEST(two_hosts_cannot_share_a_power_off_target)
{
    static const char *const cases[][3] = {
        {IPMI "bmc", IPMI "'BMC:623'", "hosts[1].power: h1 has the same \"address\""},
        {IPMI "bmc", IPMI "'bmc:624'", NULL},
        {REDFISH "bmc", REDFISH "'https://bmc:443/redfish/v1'", "h1 has the same \"address\""},
        {REDFISH "bmc, system: a", REDFISH "bmc, system: b", NULL},
        {COMMAND "[ssh, h1]", COMMAND "[ssh, h1]", "h1 has the same \"off_command\""},
        {COMMAND "[ssh, h1]", COMMAND "[ssh, h2]", NULL},
        {"driver: suspend, sleep_for: 1h", "driver: suspend, sleep_for: 1h", NULL},
    };
    g_autoptr(Site) site = site_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *text = g_strdup_printf("hosts:\n- {name: h1, uri: 'a://', power: {%s}}\n"
                                                "- {name: h2, uri: 'b://', power: {%s}}\n",
                                                cases[i][0], cases[i][1]);
        g_autoptr(DaemonConfig) config = site_load(site, text, &error);
        ck_assert_msg(!config == !!cases[i][2], "%s%s", text, error ? error->message : "");
        if (!config)
            assert_contains(error->message, cases[i][2]);
    }
}
END_TEST

START_TEST(a_reload_keeps_what_only_a_restart_can_change)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) running = load(site, ONE_HOST "http: 127.0.0.1:1\n");
    g_autoptr(DaemonConfig) fresh = load(site, ONE_HOST "listen: 127.0.0.1:2\n");
    g_autofree char *changed = daemon_config_keep_fixed(fresh, running);
    ck_assert_str_eq(changed, "listen, http");
    ck_assert_str_eq(fresh->listen, "0.0.0.0:7447");
    ck_assert_str_eq(fresh->http, "127.0.0.1:1");
    ck_assert_ptr_null(daemon_config_keep_fixed(fresh, running));
}
END_TEST

SUITE(daemon_config, a_minimal_file_is_a_dry_run_that_trusts_the_agents,
      hosts_rules_and_settings_reach_the_controller, quiet_hours_take_days_and_spans_of_days,
      a_store_needs_only_its_urls, the_hosts_that_run_etcd_are_known_by_their_names,
      mistakes_are_refused_with_their_place, two_hosts_cannot_share_a_power_off_target,
      a_reload_keeps_what_only_a_restart_can_change)

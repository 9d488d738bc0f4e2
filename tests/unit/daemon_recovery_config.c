/* The `recovery` and `fence` keys of placerd.yaml. */
#include "base/strings.h"
#include "base/units.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"

#define BMC "power: {driver: ipmi, address: bmc, user: u, password_file: p}"
#define FENCE(devices) "hosts: [{name: h1, uri: 'a://', fence: [" devices "]}]\n"
#define AGENT(pairs) "{driver: agent, command: [fence_apc], " pairs "}"

static DaemonConfig *load(const Site *site, const char *text)
{
    g_autoptr(GError) error = NULL;
    DaemonConfig *config = site_load(site, text, &error);
    ck_assert_msg(config, "%s", error ? error->message : "");
    return config;
}

static const HostConfig *first_host(const DaemonConfig *config)
{
    return &g_array_index(config->control->hosts, HostConfig, 0);
}

START_TEST(recovery_is_off_unless_it_is_asked_for)
{
    static const struct {
        const char *text;
        RecoveryMode mode;
        int64_t after_ms, start_delay_ms;
    } cases[] = {
        {ONE_HOST, RECOVERY_OFF, 3 * MINUTE_MS, 5 * MINUTE_MS},
        {ONE_HOST "recovery: {mode: off}\n", RECOVERY_OFF, 3 * MINUTE_MS, 5 * MINUTE_MS},
        {ONE_HOST "recovery: {mode: manual}\n", RECOVERY_MANUAL, 3 * MINUTE_MS, 5 * MINUTE_MS},
        {ONE_HOST "recovery: {mode: auto, after: 90s, start_delay: 0s}\n", RECOVERY_AUTO,
         90 * SECOND_MS, 0},
    };
    g_autoptr(Site) site = site_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(DaemonConfig) config = load(site, cases[i].text);
        ck_assert_int_eq(config->control->recovery.mode, cases[i].mode);
        ck_assert_int_eq(config->control->recovery.after_ms, cases[i].after_ms);
        ck_assert_int_eq(config->control->recovery.start_delay_ms, cases[i].start_delay_ms);
        ck_assert_ptr_null(first_host(config)->fence_paths);
    }
}

START_TEST(guests_named_like_a_member_of_etcd_are_service_guests)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) config =
        load(site, ONE_HOST "recovery: {service_guests: [ctl]}\n"
                            "store: {etcd: ['https://e1.example', 'https://10.0.0.2']}\n");
    GStrv guests = config->control->recovery.service_guests;
    ck_assert(strings_contain(guests, "ctl") && strings_contain(guests, "e1") &&
              strings_contain(guests, "e1.example") && !strings_contain(guests, "10"));
}

START_TEST(devices_keep_their_order_and_the_slowest_sets_the_time_allowed)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) config =
        load(site, "hosts: [{name: h1, uri: 'a://', " BMC ", fence: [{driver: bmc}, " AGENT(
                       "options: {plug: 07, ip: pdu1}, password_file: p, timeout: 5m") "]}]\n");
    const HostConfig *host = first_host(config);
    const PowerConfig *agent =
        &g_array_index(daemon_config_host(config, "h1")->fence, FenceDevice, 1).agent;
    g_autofree char *options = g_strjoinv(" ", agent->options);
    ck_assert_int_eq(g_strv_length(host->fence_paths), 2);
    ck_assert_str_eq(host->fence_paths[0], host->wake_path);
    ck_assert_int_gt(host->fence_ms, 15 * MINUTE_MS);
    ck_assert_str_eq(options, "ip=pdu1 plug=07");
    ck_assert(g_str_has_prefix(agent->password_file, site));
}

START_TEST(a_device_needs_a_new_test_only_if_it_may_lead_elsewhere)
{
    static const struct {
        const char *text;
        bool same;
    } cases[] = {
        {FENCE(AGENT("options: {plug: '7', ip: a}, password_file: p, timeout: 5s")), true},
        {FENCE(AGENT("options: {ip: a, plug: 8}")), false},
        {FENCE("{driver: agent, command: [fence_other], options: {ip: a, plug: 7}}"), false},
    };
    g_autoptr(Site) site = site_new();
    g_autoptr(DaemonConfig) tested = load(site, FENCE(AGENT("options: {ip: a, plug: 7}")));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(DaemonConfig) config = load(site, cases[i].text);
        ck_assert_int_eq(
            g_str_equal(first_host(config)->fence_paths[0], first_host(tested)->fence_paths[0]),
            cases[i].same);
    }
}

START_TEST(mistakes_are_named_and_passwords_are_not)
{
    static const char *const cases[][2] = {
        {ONE_HOST "recovery: auto\n", "recovery: expected a mapping"},
        {ONE_HOST "recovery: {mode: on}\n", "recovery.mode: "},
        {ONE_HOST "recovery: {after: 180}\n", "recovery.after: "},
        {ONE_HOST "recovery: {after: 0s}\n", "recovery.after: expected at least"},
        {ONE_HOST "recovery: {start_delay: 2d}\n", "recovery.start_delay: expected at most"},
        {ONE_HOST "recovery: {afer: 3m}\n", "did you mean \"after\""},
        {FENCE("{}"), "\"driver\" is required"},
        {FENCE("{driver: ipmi}"), "fence[0].driver: "},
        {FENCE("{driver: bmc}"), "needs an ipmi or redfish BMC"},
        {FENCE("{driver: bmc, timeout: 5s}"), "takes no other key"},
        {FENCE("{driver: agent}"), "needs \"command\""},
        {FENCE("{driver: agent, command: [fence_apc, -p, hunter2]}"), "go in \"options\""},
        {FENCE(AGENT("options: [ip=a]")), "a mapping such as"},
        {FENCE(AGENT("options: {action: reboot}")), "chooses the action itself"},
        {FENCE(AGENT("options: {password: hunter2}")), "a password goes in"},
        {FENCE(AGENT("options: {passwd: hunter2}")), "a password goes in"},
        {FENCE(AGENT("options: {--ip: a}")), "the name of an option"},
        {FENCE(AGENT("options: {ip: \"a\\naction=reboot\"}")), "one line of text"},
        {FENCE(AGENT("options: {plug: [1, 2]}")), "one line of text"},
        {FENCE(AGENT("options: {plug: 1, plug: 2}")), "duplicate"},
        {FENCE(AGENT("options: {plug: }")), "options.plug: "},
        {FENCE(AGENT("password: hunter2")), "password"},
        {FENCE(AGENT("password_file: a, password_credential: b")), "not both"},
        {FENCE(AGENT("timeout: 1h")), "timeout: expected at most"},
        {"hosts: [{name: h1, uri: 'a://', fence: &same [" AGENT(
             "options: {plug: 7}") "]}, {name: h2, uri: 'b://', fence: *same}]\n",
         "h1 already has this fence device"},
    };
    g_autoptr(Site) site = site_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_msg(!site_load(site, cases[i][0], &error), "accepted: %s", cases[i][0]);
        assert_contains(error->message, cases[i][1]);
        ck_assert_int_eq(error_exit_status(error), EXIT_USAGE);
        ck_assert_ptr_null(strstr(error->message, "hunter2"));
    }
}

SUITE(daemon_recovery_config, recovery_is_off_unless_it_is_asked_for,
      guests_named_like_a_member_of_etcd_are_service_guests,
      devices_keep_their_order_and_the_slowest_sets_the_time_allowed,
      a_device_needs_a_new_test_only_if_it_may_lead_elsewhere,
      mistakes_are_named_and_passwords_are_not)

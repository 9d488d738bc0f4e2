/* Tests the parsing and the fingerprint of a host's `power:` mapping. */
#include "suite.h"

#include "base/error.h"
#include "base/units.h"
#include "daemon/power/power.h"

#define IPMI "driver: ipmi, address: bmc1.example, user: placerd, "
#define REDFISH "driver: redfish, user: placerd, password_file: p, "
#define HALF "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
#define PAIRS "0A:1B:2C:3D:4E:5F:60:71:82:93:A4:B5:C6:D7:E8:F9"
#define WAKE "wake_on_lan: {mac: '02:00:00:00:00:01', address: 127.0.0.1}"

static bool parse(const char *pairs, PowerConfig *config, GError **error)
{
    g_autofree char *text = g_strdup_printf("{%s}", pairs);
    g_autoptr(YamlFile) file = yaml_file_parse("/etc/placerd.yaml", text, error);
    return file && yaml_read(file, &file->root, &power_config_table, config, error);
}

static PowerConfig parsed(const char *pairs)
{
    PowerConfig config = {0};
    g_autoptr(GError) error = NULL;
    ck_assert_msg(parse(pairs, &config, &error), "%s", error ? error->message : "");
    return config;
}

START_TEST(a_bmc_gets_defaults_and_paths_beside_the_file)
{
    g_auto(PowerConfig) config = parsed(IPMI "password_file: bmc.secret, cipher_suite: 17");
    ck_assert_str_eq(power_driver_name(config.driver), "ipmi");
    ck_assert_str_eq(config.password_file, "/etc/bmc.secret");
    ck_assert_int_eq(config.cipher_suite, 17);
    ck_assert_int_eq(config.timeout_ms, MINUTE_MS);
    ck_assert(!config.waive_test);
    ck_assert(power_can_wake(&config));
    ck_assert_int_eq(power_self_wake_ms(&config), 0);
}
END_TEST

START_TEST(a_suspended_host_always_has_a_timer)
{
    g_auto(PowerConfig) woken = parsed("driver: suspend, " WAKE);
    ck_assert(power_can_wake(&woken));
    ck_assert_int_eq(power_self_wake_ms(&woken), 12 * HOUR_MS);

    g_auto(PowerConfig) timed = parsed("driver: suspend, sleep_for: 30m");
    ck_assert(!power_can_wake(&timed));
    ck_assert_int_eq(power_self_wake_ms(&timed), 30 * MINUTE_MS);
}
END_TEST

START_TEST(only_a_program_with_a_slash_is_a_path)
{
    g_auto(PowerConfig) config =
        parsed("driver: command, off_command: [ssh, a/b], on_command: pdu/on, state_command: [x]");
    ck_assert_str_eq(config.off_command[0], "ssh");
    ck_assert_str_eq(config.off_command[1], "a/b");
    ck_assert_str_eq(config.on_command[0], "/etc/pdu/on");
}
END_TEST

START_TEST(driver_none_ignores_the_other_keys)
{
    g_auto(PowerConfig) config = parsed("driver: none, password_file: p, state_command: [x]");
    ck_assert(!power_can_wake(&config));
    ck_assert_ptr_null(config.password_file);
    ck_assert_ptr_null(power_fingerprint(&config));
}
END_TEST

START_TEST(a_redfish_address_may_be_pasted_from_a_browser)
{
    static const char *const addresses[] = {"bmc1", "https://bmc1/",
                                            "HTTPS://bmc1:8443/redfish/v1/", "[::1]:8443"};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        g_autofree char *pairs = g_strdup_printf(REDFISH "address: '%s'", addresses[i]);
        g_auto(PowerConfig) config = parsed(pairs);
        ck_assert_int_eq(config.driver, POWER_DRIVER_REDFISH);
    }
}
END_TEST

START_TEST(a_certificates_fingerprint_may_be_pasted_from_any_tool)
{
    static const char *const forms[] = {
        HALF HALF,
        PAIRS ":" PAIRS,
        "sha256 Fingerprint=" PAIRS ":" PAIRS,
        "'SHA-256: " HALF " " HALF "'",
        "'0a 1b 2c 3d 4e 5f 60 71 82 93 a4 b5 c6 d7 e8 f9\302\240" HALF " '",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *pairs = g_strconcat(REDFISH "address: a, fingerprint: ", forms[i], NULL);
        g_auto(PowerConfig) config = parsed(pairs);
        ck_assert_str_eq(config.fingerprint, PAIRS ":" PAIRS);
    }
}
END_TEST

START_TEST(mistakes_are_named_and_secrets_are_not)
{
    static const char *const cases[][2] = {
        {"address: bmc1", "driver"},
        {"driver: impi", "ipmi"},
        {"driver: ipmi, user: a", "the ipmi driver needs \"address\""},
        {IPMI "timeout: 5s", "needs \"password_file\" or \"password_credential\""},
        {IPMI "password: hunter2", "password"},
        {IPMI "password_file: a, password_credential: b", "not both"},
        {IPMI "password_credential: /etc/a", "a path goes in"},
        {IPMI "password_file: a, cipher_suite: 0", "cipher_suite"},
        {IPMI "password_file: a, ca: ca.pem", "ca: the ipmi driver does not use this key"},
        {"driver: ipmi, user: a, password_file: p, address: 'a:hunter2@b'", "the BMC's address"},
        {REDFISH "address: 'http://bmc1'", "plain HTTP"},
        {REDFISH "address: 'https://a:hunter2@bmc1'", "no user or path"},
        {REDFISH "address: a, fingerprint: " HALF "01234567", "this one is SHA-1"},
        {REDFISH "address: a, fingerprint: " HALF HALF "x", "64 hexadecimal digits"},
        {REDFISH "address: a, ca: ca.pem, fingerprint: " HALF HALF, "not both"},
        {IPMI "password_file: a, fingerprint: " HALF HALF, "does not use this key"},
        {"driver: command, off_command: [a]", "nothing would power the host on"},
        {"driver: command, off_command: pdu -p hunter2 off, " WAKE, "as a list"},
        {"driver: command, off_command: [], " WAKE, "as a list"},
        {"driver: suspend", "\"sleep_for\""},
        {"driver: suspend, sleep_for: 59s", "sleep_for"},
        {"driver: suspend, wake_on_lan: {mac: 020000000001}", "address"},
        {"driver: suspend, wake_on_lan: {mac: '02:00:00:00:00', address: 127.0.0.1}", "a MAC"},
        {"driver: suspend, wake_on_lan: {mac: 020000000001, address: 127.0.0.0/8}", "broadcast"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(PowerConfig) config = {0};
        g_autoptr(GError) error = NULL;
        ck_assert_msg(!parse(cases[i][0], &config, &error), "accepted %s", cases[i][0]);
        ck_assert_int_eq(error->code, ERROR_INVALID);
        assert_contains(error->message, "/etc/placerd.yaml:1:");
        assert_contains(error->message, cases[i][1]);
        ck_assert_ptr_null(strstr(error->message, "hunter2"));
    }
}
END_TEST

static bool same_fingerprint(const char *one, const char *other)
{
    g_auto(PowerConfig) a = parsed(one);
    g_auto(PowerConfig) b = parsed(other);
    g_autofree char *of_a = power_fingerprint(&a);
    g_autofree char *of_b = power_fingerprint(&b);
    return g_str_equal(of_a, of_b);
}

START_TEST(the_fingerprint_follows_the_wake_path_alone)
{
    ck_assert(
        same_fingerprint(IPMI "password_file: a", IPMI "password_credential: b, timeout: 5s"));
    ck_assert(
        same_fingerprint(REDFISH "address: a", REDFISH "address: a, fingerprint: " HALF HALF));
    ck_assert(!same_fingerprint(REDFISH "address: a", REDFISH "address: b"));
    ck_assert(!same_fingerprint(REDFISH "address: a", REDFISH "address: a, system: 2"));
    ck_assert(!same_fingerprint("driver: suspend, sleep_for: 1h", "driver: suspend, " WAKE));
    ck_assert(!same_fingerprint("driver: command, off_command: [a, b], on_command: [c]",
                                "driver: command, off_command: [a], on_command: [b, c]"));
}
END_TEST

SUITE(power_config, a_certificates_fingerprint_may_be_pasted_from_any_tool,
      a_bmc_gets_defaults_and_paths_beside_the_file, a_suspended_host_always_has_a_timer,
      only_a_program_with_a_slash_is_a_path, driver_none_ignores_the_other_keys,
      a_redfish_address_may_be_pasted_from_a_browser, mistakes_are_named_and_secrets_are_not,
      the_fingerprint_follows_the_wake_path_alone)

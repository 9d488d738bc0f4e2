#include "daemon/power/config.h"

#include "base/units.h"
#include "daemon/power/fingerprint.h"
#include "net/address.h"

#include <string.h>

#define HTTPS_PORT 443

/* Many RTC alarms cannot be set a day or more ahead. */
#define DEFAULT_SLEEP_MS (12 * HOUR_MS)

static const char *const DRIVER_NAMES[] = {"none", "suspend", "ipmi", "redfish", "command", NULL};

#define SUSPEND (1U << POWER_DRIVER_SUSPEND)
#define IPMI (1U << POWER_DRIVER_IPMI)
#define REDFISH (1U << POWER_DRIVER_REDFISH)
#define COMMAND (1U << POWER_DRIVER_COMMAND)

/* The keys that belong to particular drivers. */
static const struct {
    const char *key;
    unsigned taken_by;
    unsigned needed_by;
} DRIVER_KEYS[] = {
    {"address", IPMI | REDFISH, IPMI | REDFISH},
    {"user", IPMI | REDFISH, IPMI | REDFISH},
    {"password_file", IPMI | REDFISH | COMMAND, 0},
    {"password_credential", IPMI | REDFISH | COMMAND, 0},
    {"system_uuid", IPMI | REDFISH, 0},
    {"cipher_suite", IPMI, 0},
    {"ca", REDFISH, 0},
    {"fingerprint", REDFISH, 0},
    {"system", REDFISH, 0},
    {"off_command", COMMAND, COMMAND},
    {"on_command", COMMAND, 0},
    {"state_command", COMMAND, 0},
    {"keeps_boot_id", COMMAND, 0},
    {"sleep_for", SUSPEND, 0},
    {"wake_on_lan", SUSPEND | COMMAND, 0},
};

const char *power_driver_name(PowerDriverKind driver)
{
    return DRIVER_NAMES[driver];
}

int64_t power_self_wake_ms(const PowerConfig *config)
{
    return config->driver == POWER_DRIVER_SUSPEND ? config->sleep_ms : 0;
}

bool power_has_bmc(const PowerConfig *config)
{
    return config->driver == POWER_DRIVER_IPMI || config->driver == POWER_DRIVER_REDFISH;
}

bool power_can_wake(const PowerConfig *config)
{
    if (config->driver == POWER_DRIVER_SUSPEND)
        return config->wake_on_lan.mac != NULL;
    return config->driver != POWER_DRIVER_NONE;
}

char *power_redfish_origin(const char *address, GError **error)
{
    g_autoptr(GRegex) form =
        g_regex_new("^(?:https://)?([^/]+)(?:/redfish(?:/v1)?)?/?$", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *authority =
        g_regex_match(form, address, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *host = NULL;
    int port = 0;
    /* The address is not quoted, because it may have a password in it. */
    if (!authority || !address_parse(authority, HTTPS_PORT, &host, &port, NULL)) {
        error_set(error, ERROR_INVALID,
                  "expected an address such as https://bmc1.example or https://10.0.0.5:8443, "
                  "with no user or path; plain HTTP would show the password");
        return NULL;
    }
    return g_uri_join(G_URI_FLAGS_NONE, "https", NULL, host, port, "", NULL, NULL);
}

static bool check_keys(const YamlFile *file, const YamlNode *node, PowerDriverKind driver,
                       GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(DRIVER_KEYS); i++) {
        const YamlNode *given = yaml_get(node, DRIVER_KEYS[i].key);
        if (given && !(DRIVER_KEYS[i].taken_by & 1U << driver))
            return yaml_fail(file, given, error, "the %s driver does not use this key",
                             DRIVER_NAMES[driver]);
        if (!given && DRIVER_KEYS[i].needed_by & 1U << driver)
            return yaml_fail(file, node, error, "the %s driver needs \"%s\"", DRIVER_NAMES[driver],
                             DRIVER_KEYS[i].key);
    }
    return true;
}

bool power_check_password(const YamlFile *file, const YamlNode *node, const PowerConfig *config,
                          GError **error)
{
    const char *credential = config->password_credential;
    if (credential && config->password_file)
        return yaml_fail(file, yaml_at(node, "password_credential"), error,
                         "expected this or \"password_file\", not both");
    if (credential && strchr(credential, '/'))
        return yaml_fail(file, yaml_at(node, "password_credential"), error,
                         "expected the name of a systemd credential; a path goes in "
                         "\"password_file\"");
    if (config->user && !credential && !config->password_file)
        return yaml_fail(file, node, error,
                         "the %s driver needs \"password_file\" or \"password_credential\"",
                         DRIVER_NAMES[config->driver]);
    return true;
}

static bool check_address(const PowerConfig *config, GError **error)
{
    if (config->driver == POWER_DRIVER_REDFISH) {
        g_autofree char *origin = power_redfish_origin(config->address, error);
        return origin != NULL;
    }
    return !config->address || address_parse(config->address, 0, NULL, &(int){0}, NULL) ||
           error_set(error, ERROR_INVALID,
                     "expected the BMC's address, such as bmc1.example, 10.0.0.5 or [fd00::5]:623");
}

static bool read_fingerprint(const YamlFile *file, const YamlNode *node, PowerConfig *config,
                             GError **error)
{
    g_autofree char *typed = g_steal_pointer(&config->fingerprint);
    if (!typed)
        return true;
    if (config->ca)
        return yaml_fail(file, yaml_at(node, "fingerprint"), error,
                         "expected this or \"ca\", not both");
    config->fingerprint = fingerprint_parse(typed, error);
    return config->fingerprint || yaml_locate(file, yaml_at(node, "fingerprint"), error);
}

static bool check_wake_path(const YamlFile *file, const YamlNode *node, const PowerConfig *config,
                            GError **error)
{
    if (config->wake_on_lan.mac)
        return true;
    if (config->driver == POWER_DRIVER_COMMAND && !config->on_command)
        return yaml_fail(file, node, error,
                         "nothing would power the host on; add \"on_command\" or \"wake_on_lan\"");
    if (config->driver == POWER_DRIVER_SUSPEND && !config->sleep_ms)
        return yaml_fail(file, node, error,
                         "add \"wake_on_lan\", or \"sleep_for\" if only its timer is to wake the "
                         "host");
    return true;
}

static bool check_power(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    PowerConfig *config = value;
    /* `driver: none` disables power control in one line, and the other keys may stay. */
    if (config->driver == POWER_DRIVER_NONE) {
        power_config_clear(config);
        return true;
    }
    if (!check_keys(file, node, config->driver, error) ||
        !power_check_password(file, node, config, error) ||
        !check_wake_path(file, node, config, error) || !read_fingerprint(file, node, config, error))
        return false;
    if (!check_address(config, error))
        return yaml_locate(file, yaml_at(node, "address"), error);
    if (config->system_uuid && !g_uuid_string_is_valid(config->system_uuid))
        return yaml_expected(file, yaml_at(node, "system_uuid"),
                             "a UUID such as 4c4c4544-0042-3510-8052-b4c04f564433", error);

    config->keeps_boot_id |= config->driver == POWER_DRIVER_SUSPEND;
    if (!config->timeout_ms)
        config->timeout_ms = POWER_DEFAULT_TIMEOUT_MS;
    if (config->driver == POWER_DRIVER_SUSPEND && !config->sleep_ms)
        config->sleep_ms = DEFAULT_SLEEP_MS;
    return true;
}

const YamlTable power_config_table = {
    YAML_FIELDS(
        {YAML_KEY("driver", yaml_enum, PowerConfig, driver), .required = true,
         .names = DRIVER_NAMES},
        {YAML_KEY("timeout", yaml_duration, PowerConfig, timeout_ms), .min = SECOND_MS,
         .max = 10 * MINUTE_MS},
        {YAML_KEY("waive_test", yaml_bool, PowerConfig, waive_test)},
        {YAML_KEY("address", yaml_string, PowerConfig, address)},
        {YAML_KEY("user", yaml_string, PowerConfig, user)},
        {YAML_KEY("password_file", yaml_path, PowerConfig, password_file)},
        {YAML_KEY("password_credential", yaml_string, PowerConfig, password_credential)},
        {YAML_KEY("system_uuid", yaml_string, PowerConfig, system_uuid)},
        /* Suite 0 has no authentication at all. */
        {YAML_KEY("cipher_suite", yaml_int, PowerConfig, cipher_suite), .min = 1, .max = 17},
        {YAML_KEY("ca", yaml_path, PowerConfig, ca)},
        {YAML_KEY("fingerprint", yaml_string, PowerConfig, fingerprint)},
        {YAML_KEY("system", yaml_string, PowerConfig, system)},
        {YAML_KEY("off_command", yaml_command, PowerConfig, off_command)},
        {YAML_KEY("on_command", yaml_command, PowerConfig, on_command)},
        {YAML_KEY("state_command", yaml_command, PowerConfig, state_command)},
        {YAML_KEY("keeps_boot_id", yaml_bool, PowerConfig, keeps_boot_id)},
        /* libvirt refuses less than a minute. */
        {YAML_KEY("sleep_for", yaml_duration, PowerConfig, sleep_ms), .min = MINUTE_MS,
         .max = 28 * DAY_MS},
        {YAML_KEY("wake_on_lan", yaml_struct, PowerConfig, wake_on_lan),
         .table = &wake_on_lan_table}),
    .check = check_power,
};

void power_config_clear(PowerConfig *config)
{
    g_free(config->address);
    g_free(config->user);
    g_free(config->password_file);
    g_free(config->password_credential);
    g_free(config->system_uuid);
    g_free(config->ca);
    g_free(config->fingerprint);
    g_free(config->system);
    g_strfreev(config->off_command);
    g_strfreev(config->on_command);
    g_strfreev(config->state_command);
    g_strfreev(config->options);
    g_free(config->wake_on_lan.mac);
    g_free(config->wake_on_lan.address);
    *config = (PowerConfig){0};
}

char *power_off_target(const PowerConfig *config)
{
    if (config->driver == POWER_DRIVER_COMMAND)
        return g_strjoinv("\n", config->off_command);
    if (!config->address)
        return NULL;

    g_autofree char *host = NULL;
    int port = 0;
    if (config->driver == POWER_DRIVER_REDFISH)
        host = power_redfish_origin(config->address, NULL);
    else
        address_parse(config->address, IPMI_PORT, &host, &port, NULL);
    g_autofree char *lower = g_ascii_strdown(host, -1);
    return g_strdup_printf("%s %d %s", lower, port, config->system ? config->system : "");
}

/* Keys and NULs keep values apart. Unset keys are skipped, so a new key changes no old digest. */
static void digest(GChecksum *sum, const char *key, const char *text)
{
    if (!text)
        return;
    g_checksum_update(sum, (const guchar *)key, (gssize)strlen(key) + 1);
    g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

char *power_fingerprint(const PowerConfig *config)
{
    if (config->driver == POWER_DRIVER_NONE)
        return NULL;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    digest(sum, "driver",
           config->driver == POWER_DRIVER_FENCE_AGENT ? "agent" : DRIVER_NAMES[config->driver]);
    digest(sum, "address", config->address);
    digest(sum, "user", config->user);
    digest(sum, "system", config->system);
    digest(sum, "system_uuid", config->system_uuid);
    for (char **word = config->off_command; word && *word; word++)
        digest(sum, "off_command", *word);
    for (char **word = config->on_command; word && *word; word++)
        digest(sum, "on_command", *word);
    for (char **option = config->options; option && *option; option++)
        digest(sum, "options", *option);
    digest(sum, "wake_on_lan.mac", config->wake_on_lan.mac);
    digest(sum, "wake_on_lan.address", config->wake_on_lan.address);
    return g_strndup(g_checksum_get_string(sum), 16);
}

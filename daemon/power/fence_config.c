#include "daemon/power/fence_config.h"

#include "base/strings.h"
#include "base/units.h"

#include <string.h>

static const char *const driver_names[] = {"bmc", "agent", NULL};

static bool check_option(const YamlFile *file, const YamlNode *key, const YamlNode *value,
                         GError **error)
{
    static const char *const actions[] = {"action", "option", NULL};
    static const char *const passwords[] = {"password", "passwd", NULL};

    if (!g_regex_match_simple("^[A-Za-z][A-Za-z0-9_-]*$", key->text, G_REGEX_DOLLAR_ENDONLY, 0))
        return yaml_expected(file, key, "the name of an option, such as ip or plug", error);
    if (g_strv_contains(actions, key->text))
        return yaml_fail(file, value, error, "placerd chooses the action itself");
    if (g_strv_contains(passwords, key->text))
        return yaml_fail(file, value, error,
                         "a password goes in \"password_file\" or \"password_credential\"");
    if (value->kind != NODE_SCALAR || strpbrk(value->text, "\r\n"))
        return yaml_expected(file, value, "one line of text", error);
    return true;
}

static bool read_options(const YamlFile *file, const YamlNode *node,
                         const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    if (node->kind != NODE_MAPPING)
        return yaml_expected(file, node, "a mapping such as {ip: pdu1, plug: 7}", error);
    for (uint32_t i = 0; i < node->count; i += 2) {
        const YamlNode *pair = &node->items[i];

        if (!check_option(file, &pair[0], &pair[1], error))
            return false;

        g_autofree char *option = g_strconcat(pair[0].text, "=", pair[1].text, NULL);
        strings_add(value, option);
    }
    strings_sort(*(GStrv *)value);
    return true;
}

static const YamlType options_type = {.read = read_options};

static bool check_device(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    FenceDevice *device = value;
    PowerConfig *agent = &device->agent;

    if (device->driver == FENCE_BMC)
        return node->count == 2 ||
               yaml_fail(file, node, error,
                         "the bmc driver takes no other key; its settings are under \"power\"");
    if (!agent->off_command)
        return yaml_fail(file, node, error, "the agent driver needs \"command\"");
    /* Given any argument, an agent ignores its input, and its default action is to reboot. */
    for (char **word = agent->off_command + 1; *word; word++) {
        if (**word == '-')
            return yaml_fail(file, yaml_at(node, "command"), error,
                             "a fence agent's options go in \"options\", not in its command");
    }
    agent->driver = POWER_DRIVER_FENCE_AGENT;
    if (!agent->timeout_ms)
        agent->timeout_ms = POWER_DEFAULT_TIMEOUT_MS;
    return power_check_password(file, node, agent, error);
}

static void clear_device(void *data)
{
    power_config_clear(&((FenceDevice *)data)->agent);
}

const YamlTable fence_device_table = {
    YAML_FIELDS(
        {YAML_KEY("driver", yaml_enum, FenceDevice, driver), .required = true,
         .names = driver_names},
        {YAML_KEY("command", yaml_command, FenceDevice, agent.off_command)},
        {YAML_KEY("options", options_type, FenceDevice, agent.options)},
        {YAML_KEY("password_file", yaml_path, FenceDevice, agent.password_file)},
        {YAML_KEY("password_credential", yaml_string, FenceDevice, agent.password_credential)},
        {YAML_KEY("timeout", yaml_duration, FenceDevice, agent.timeout_ms), .min = SECOND_MS,
         .max = 10 * MINUTE_MS}),
    .check = check_device,
    .size = sizeof(FenceDevice),
    .destroy = clear_device,
};

const PowerConfig *fence_device_power(const FenceDevice *device, const PowerConfig *power)
{
    return device->driver == FENCE_BMC ? power : &device->agent;
}

/* IPMI 2.0, through ipmitool. */
#include "base/units.h"
#include "daemon/power/child.h"
#include "net/address.h"

#include <string.h>

#define PROGRAM "ipmitool"

/* Some BMCs stop answering if commands come closer together. A short timeout shortens it. */
#define COMMAND_SPACING_MS (5 * SECOND_MS)

static bool run(PowerChild *child, const PowerCall *call, const char *verb, GError **error)
{
    const PowerConfig *config = call->config;
    g_autofree char *host = NULL;
    int port = 0;
    if (!address_parse(config->address, IPMI_PORT, &host, &port, error))
        return false;

    g_autofree char *port_text = g_strdup_printf("%d", port);
    g_autofree char *cipher_text = g_strdup_printf("%d", config->cipher_suite);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    /* Operator is the least privilege that may switch power, and any higher account has it. */
    g_strv_builder_add_many(words, PROGRAM, "-I", "lanplus", "-H", host, "-p", port_text, "-L",
                            "OPERATOR", "-U", config->user, "-E", NULL);
    if (config->cipher_suite)
        g_strv_builder_add_many(words, "-C", cipher_text, NULL);
    g_strv_builder_add_many(words, "chassis", "power", verb, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    /* Of the two variables that -E reads, this one wins. */
    if (power_child_run(child, call, (const char *const *)argv, "IPMITOOL_PASSWORD", error) &&
        power_child_succeeded(child, call, PROGRAM, error))
        return true;
    g_prefix_error(error, "BMC %s: ", config->address);
    return false;
}

static bool ipmi_read(const PowerCall *call, PowerReading *reading, GError **error)
{
    g_auto(PowerChild) child = {0};
    return run(&child, call, "status", error) &&
           power_child_reading(&child, call, PROGRAM, reading, error);
}

static bool request(const PowerCall *call, const char *verb, PowerReading goal, GError **error)
{
    g_auto(PowerChild) child = {0};
    bool accepted = run(&child, call, verb, error);
    bool refused = child.err && strstr(child.err->str, "Set Chassis Power Control");
    /* Either way, the state is about to be read back. */
    if (accepted || refused)
        power_call_wait(call, -1, MIN(COMMAND_SPACING_MS, call->config->timeout_ms / 12));
    if (accepted || !refused)
        return accepted;

    /* Some BMCs refuse when the host is already that way. */
    PowerReading reading = POWER_READING_UNKNOWN;
    if (!ipmi_read(call, &reading, NULL) || reading != goal)
        return false;
    g_clear_error(error);
    return true;
}

/* "soft" asks the operating system; "off" would cut the power. */
static bool ipmi_off(const PowerCall *call, GError **error)
{
    return request(call, "soft", POWER_READING_OFF, error);
}

static bool ipmi_on(const PowerCall *call, GError **error)
{
    return request(call, "on", POWER_READING_ON, error);
}

const PowerDriver power_driver_ipmi = {ipmi_off, ipmi_on, ipmi_read};

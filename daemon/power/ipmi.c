/* The ipmi driver: IPMI 2.0, through ipmitool. */
#include "base/units.h"
#include "daemon/power/child.h"
#include "net/address.h"

#define PROGRAM "ipmitool"

/* Some BMCs stop answering if commands come faster. A short `timeout` reduces the spacing. */
#define COMMAND_SPACING_MS (5 * SECOND_MS)

/* How ipmitool words the completion codes and the session error that ask for another try. */
#define BUSY                                                                                       \
    "Node busy|Timeout|Out of space|Command response could not be provided|in update mode|"        \
    "BMC initialization in progress|Destination unavailable|insufficient resources for session"

/*
 * A refusal just after a shutdown, and a lost reply. A session that cannot be opened is not among
 * them: the password may be wrong, and more tries could lock the account.
 */
#define UNCLEAR "not supported in present state|Unable to set Chassis Power Control"

#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool complains_of(const PowerChild *child, const char *pattern)
{
    return child->err && g_regex_match_simple(pattern, child->err->str, G_REGEX_RAW, 0);
}

static void add_words(GStrvBuilder *builder, const char *const *words)
{
    for (; *words; words++)
        g_strv_builder_add(builder, *words);
}

static bool run(PowerChild *child, PowerCall *call, const char *const *command, GError **error)
{
    const PowerConfig *config = call->config;
    g_autofree char *host = NULL;
    int port = 0;
    if (!address_parse(config->address, IPMI_PORT, &host, &port, error))
        return false;

    g_autofree char *port_text = g_strdup_printf("%d", port);
    g_autofree char *cipher_text = g_strdup_printf("%d", config->cipher_suite);
    /* OPERATOR is the lowest privilege that may control power, and higher accounts have it too. */
    const char *const login[] = {PROGRAM,    "-I", "lanplus",    "-H", host, "-p", port_text, "-L",
                                 "OPERATOR", "-U", config->user, "-E", NULL};
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    add_words(words, login);
    if (config->cipher_suite)
        add_words(words, (const char *const[]){"-C", cipher_text, NULL});
    add_words(words, command);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    /* -E reads IPMITOOL_PASSWORD in preference to IPMI_PASSWORD. */
    if (power_child_run(child, call, (const char *const *)argv, "IPMITOOL_PASSWORD", error) &&
        power_child_succeeded(child, call, PROGRAM, error))
        return true;
    call->fault = complains_of(child, BUSY)      ? BMC_FAULT_BUSY
                  : complains_of(child, UNCLEAR) ? BMC_FAULT_UNCLEAR
                                                 : BMC_FAULT_LASTING;
    g_prefix_error(error, "BMC %s: ", config->address);
    return false;
}

static void space_commands(const PowerCall *call)
{
    power_call_wait(call, -1, MIN(COMMAND_SPACING_MS, call->config->timeout_ms / 12));
}

static bool ipmi_read(PowerCall *call, PowerReading *reading, GError **error)
{
    g_auto(PowerChild) child = {0};
    return run(&child, call, COMMAND("chassis", "power", "status"), error) &&
           power_child_reading(&child, call, PROGRAM, reading, error);
}

static bool request(PowerCall *call, const char *verb, PowerReading goal, GError **error)
{
    g_auto(PowerChild) child = {0};
    bool accepted = run(&child, call, COMMAND("chassis", "power", verb), error);
    bool refused =
        call->fault != BMC_FAULT_BUSY && complains_of(&child, "Set Chassis Power Control");
    /* In both cases a reading follows, which must not come too soon. */
    if (accepted || refused)
        space_commands(call);
    if (accepted || !refused)
        return accepted;

    /* Some BMCs refuse if the host is already in the requested state. */
    PowerReading reading = POWER_READING_UNKNOWN;
    BmcFault fault = call->fault;
    if (!ipmi_read(call, &reading, NULL) || reading != goal) {
        call->fault = fault;
        return false;
    }
    g_clear_error(error);
    return true;
}

/* "soft" asks the operating system; "off" would cut the power. */
static bool ipmi_off(PowerCall *call, GError **error)
{
    return request(call, "soft", POWER_READING_OFF, error);
}

static bool ipmi_cut(PowerCall *call, GError **error)
{
    return request(call, "off", POWER_READING_OFF, error);
}

static bool ipmi_on(PowerCall *call, GError **error)
{
    return request(call, "on", POWER_READING_ON, error);
}

/*
 * Get System GUID, sent raw because versions of `ipmitool mc guid` reorder the bytes differently.
 * The command is optional, so a refusal means that there is no GUID, unless the BMC is busy.
 */
static bool ipmi_read_uuid(PowerCall *call, char **uuid, GError **error)
{
    g_auto(PowerChild) child = {0};
    if (run(&child, call, COMMAND("raw", "0x06", "0x37"), error))
        *uuid = power_call_quote(call, child.out->str);
    else if (call->fault != BMC_FAULT_BUSY && complains_of(&child, "cmd=0x37 rsp=0x"))
        g_clear_error(error);
    else
        return false;
    space_commands(call);
    return true;
}

const PowerDriver power_driver_ipmi = {.off = ipmi_off,
                                       .cut = ipmi_cut,
                                       .on = ipmi_on,
                                       .read = ipmi_read,
                                       .read_uuid = ipmi_read_uuid};

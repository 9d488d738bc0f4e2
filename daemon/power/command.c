/* The command driver: runs the operator's programs, and can send Wake-on-LAN to power on. */
#include "daemon/power/child.h"

#include <sys/wait.h>

#define PASSWORD_VARIABLE "PLACERD_PASSWORD"
#define FENCE_AGENT_OFF_STATUS 2

static bool run(const PowerCall *call, char **argv, GError **error)
{
    g_auto(PowerChild) child = {0};
    return power_child_run(&child, call, (const char *const *)argv, PASSWORD_VARIABLE, error) &&
           power_child_succeeded(&child, call, argv[0], error);
}

static bool command_off(PowerCall *call, GError **error)
{
    return run(call, call->config->off_command, error);
}

/* The command runs first, since it may be what powers the network card. */
static bool command_on(PowerCall *call, GError **error)
{
    const PowerConfig *config = call->config;
    return (!config->on_command || run(call, config->on_command, error)) &&
           (!config->wake_on_lan.mac || wake_on_lan_send(&config->wake_on_lan, error));
}

static bool command_read(PowerCall *call, PowerReading *reading, GError **error)
{
    const char *const *argv = (const char *const *)call->config->state_command;
    if (!argv)
        return true;
    g_auto(PowerChild) child = {0};
    if (!power_child_run(&child, call, argv, PASSWORD_VARIABLE, error))
        return false;

    /* Fence agents exit with 2 for "off", but most programs for bad usage, so check the output. */
    PowerReading output = POWER_READING_UNKNOWN;
    bool fence_agent_off = child.wait_status == W_EXITCODE(FENCE_AGENT_OFF_STATUS, 0) &&
                           power_child_reading(&child, call, argv[0], &output, NULL) &&
                           output == POWER_READING_OFF;
    return (fence_agent_off || power_child_succeeded(&child, call, argv[0], error)) &&
           power_child_reading(&child, call, argv[0], reading, error);
}

const PowerDriver power_driver_command = {
    .off = command_off, .on = command_on, .read = command_read};

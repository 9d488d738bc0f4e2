/* Runs a standard fence agent, which reads its options as key=value lines on its standard input. */
#include "daemon/power/child.h"

#include <sys/wait.h>

#define STATUS_OFF 2

/* The action comes last, so that no option can replace it. An agent with none would reboot. */
static bool run(PowerChild *child, const PowerCall *call, const char *action, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (char **option = call->config->options; option && *option; option++)
        g_string_append_printf(input, "%s\n", *option);
    if (call->password)
        g_string_append_printf(input, "password=%s\n", call->password);
    g_string_append_printf(input, "action=%s\n", action);
    return power_child_feed(child, call, (const char *const *)call->config->off_command, input->str,
                            error);
}

static bool request(const PowerCall *call, const char *action, GError **error)
{
    g_auto(PowerChild) child = {0};
    return run(&child, call, action, error) &&
           power_child_succeeded(&child, call, call->config->off_command[0], error);
}

static bool agent_cut(PowerCall *call, GError **error)
{
    return request(call, "off", error);
}

static bool agent_on(PowerCall *call, GError **error)
{
    return request(call, "on", error);
}

/* Many programs exit with 2 for bad usage, so the reading is taken from the output. */
static bool agent_read(PowerCall *call, PowerReading *reading, GError **error)
{
    const char *program = call->config->off_command[0];
    g_auto(PowerChild) child = {0};
    return run(&child, call, "status", error) &&
           (child.wait_status == W_EXITCODE(STATUS_OFF, 0) ||
            power_child_succeeded(&child, call, program, error)) &&
           power_child_reading(&child, call, program, reading, error);
}

const PowerDriver power_driver_fence_agent = {.cut = agent_cut, .on = agent_on, .read = agent_read};

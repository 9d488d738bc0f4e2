#include "daemon/power/power.h"

extern const PowerDriver power_driver_suspend;
extern const PowerDriver power_driver_ipmi;
extern const PowerDriver power_driver_redfish;
extern const PowerDriver power_driver_command;

static const PowerDriver *const DRIVERS[] = {
    [POWER_DRIVER_SUSPEND] = &power_driver_suspend,
    [POWER_DRIVER_IPMI] = &power_driver_ipmi,
    [POWER_DRIVER_REDFISH] = &power_driver_redfish,
    [POWER_DRIVER_COMMAND] = &power_driver_command,
};

bool power_off(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error)
{
    g_auto(PowerCall) call = {0};
    return power_call_begin(&call, config, uri, cancel, error) &&
           DRIVERS[config->driver]->off(&call, error);
}

bool power_on(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error)
{
    g_auto(PowerCall) call = {0};
    return power_call_begin(&call, config, uri, cancel, error) &&
           DRIVERS[config->driver]->on(&call, error);
}

bool power_read_uuid(const PowerConfig *config, PowerCancel *cancel, char **uuid, GError **error)
{
    g_auto(PowerCall) call = {0};
    *uuid = NULL;
    return !power_has_bmc(config) || (power_call_begin(&call, config, NULL, cancel, error) &&
                                      DRIVERS[config->driver]->read_uuid(&call, uuid, error));
}

bool power_read(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                PowerReading *reading, GError **error)
{
    g_auto(PowerCall) call = {0};
    *reading = POWER_READING_UNKNOWN;
    return power_call_begin(&call, config, uri, cancel, error) &&
           DRIVERS[config->driver]->read(&call, reading, error);
}

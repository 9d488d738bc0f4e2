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

bool power_off(const PowerConfig *config, const char *uri, const PowerGuard *guard,
               PowerCancel *cancel, GError **error)
{
    g_auto(PowerCall) call = {0};
    if (!power_call_begin(&call, config, uri, cancel, error))
        return false;
    while (!DRIVERS[config->driver]->off(&call, error)) {
        if (!guard || !power_call_retry(&call, BMC_FAULT_BUSY, error) ||
            !guard->check(guard->data, error))
            return false;
    }
    return true;
}

bool power_on(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error)
{
    g_auto(PowerCall) call = {0};
    if (!power_call_begin(&call, config, uri, cancel, error))
        return false;
    while (!DRIVERS[config->driver]->on(&call, error)) {
        if (!power_call_retry(&call, BMC_FAULT_UNCLEAR, error))
            return false;
    }
    return true;
}

bool power_read_uuid(const PowerConfig *config, PowerCancel *cancel, char **uuid, GError **error)
{
    g_auto(PowerCall) call = {0};
    *uuid = NULL;
    if (!power_has_bmc(config))
        return true;
    if (!power_call_begin(&call, config, NULL, cancel, error))
        return false;
    while (!DRIVERS[config->driver]->read_uuid(&call, uuid, error)) {
        if (!power_call_retry(&call, BMC_FAULT_BUSY, error))
            return false;
    }
    return true;
}

bool power_read(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                PowerReading *reading, GError **error)
{
    g_auto(PowerCall) call = {0};
    *reading = POWER_READING_UNKNOWN;
    if (!power_call_begin(&call, config, uri, cancel, error))
        return false;
    while (!DRIVERS[config->driver]->read(&call, reading, error)) {
        if (!power_call_retry(&call, BMC_FAULT_BUSY, error))
            return false;
    }
    return true;
}

bool power_survey(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                  BmcSurvey *survey, GError **error)
{
    g_auto(PowerCall) call = {0};
    if (!DRIVERS[config->driver]->survey)
        return power_read(config, uri, cancel, &(PowerReading){0}, error);
    if (!power_call_begin(&call, config, uri, cancel, error))
        return false;
    while (!DRIVERS[config->driver]->survey(&call, survey, error)) {
        if (!power_call_retry(&call, BMC_FAULT_BUSY, error))
            return false;
    }
    return true;
}

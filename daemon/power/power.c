#include "daemon/power/power.h"

#define READINGS_PER_TIMEOUT 12

extern const PowerDriver power_driver_suspend;
extern const PowerDriver power_driver_ipmi;
extern const PowerDriver power_driver_redfish;
extern const PowerDriver power_driver_command;
extern const PowerDriver power_driver_fence_agent;

static const PowerDriver *const DRIVERS[] = {
    [POWER_DRIVER_SUSPEND] = &power_driver_suspend,
    [POWER_DRIVER_IPMI] = &power_driver_ipmi,
    [POWER_DRIVER_REDFISH] = &power_driver_redfish,
    [POWER_DRIVER_COMMAND] = &power_driver_command,
    [POWER_DRIVER_FENCE_AGENT] = &power_driver_fence_agent,
};

typedef enum {
    VERB_OFF,
    VERB_CUT,
    VERB_ON,
    VERB_READ,
    VERB_READ_UUID,
    VERB_SURVEY,
} Verb;

typedef struct {
    Verb verb;
    void *result;            /* of the type that the driver's function takes */
    const PowerGuard *guard; /* must pass before each further try; or NULL */
} Request;

static bool try_once(PowerCall *call, const Request *request, GError **error)
{
    const PowerDriver *driver = DRIVERS[call->config->driver];

    switch (request->verb) {
    case VERB_OFF:
        return driver->off(call, error);
    case VERB_CUT:
        return driver->cut(call, error);
    case VERB_ON:
        return driver->on(call, error);
    case VERB_READ:
        return driver->read(call, request->result, error);
    case VERB_READ_UUID:
        return driver->read_uuid(call, request->result, error);
    case VERB_SURVEY:
        return driver->survey(call, request->result, error);
    }
    g_assert_not_reached();
}

static bool run(const PowerConfig *config, const char *uri, PowerCancel *cancel, Request request,
                GError **error)
{
    bool needs_guard = request.verb == VERB_OFF || request.verb == VERB_CUT;
    BmcFault least = request.verb == VERB_ON ? BMC_FAULT_UNCLEAR : BMC_FAULT_BUSY;
    g_auto(PowerCall) call = {0};

    if (!power_call_begin(&call, config, uri, cancel, error))
        return false;
    while (!try_once(&call, &request, error)) {
        if ((needs_guard && !request.guard) || !power_call_retry(&call, least, error) ||
            (request.guard && !request.guard->check(request.guard->data, error)))
            return false;
    }
    return true;
}

bool power_off(const PowerConfig *config, const char *uri, const PowerGuard *guard,
               PowerCancel *cancel, GError **error)
{
    return run(config, uri, cancel, (Request){VERB_OFF, .guard = guard}, error);
}

bool power_on(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error)
{
    return run(config, uri, cancel, (Request){.verb = VERB_ON}, error);
}

bool power_read_uuid(const PowerConfig *config, PowerCancel *cancel, char **uuid, GError **error)
{
    *uuid = NULL;
    return !power_has_bmc(config) ||
           run(config, NULL, cancel, (Request){VERB_READ_UUID, .result = uuid}, error);
}

bool power_read(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                PowerReading *reading, GError **error)
{
    *reading = POWER_READING_UNKNOWN;
    return run(config, uri, cancel, (Request){VERB_READ, .result = reading}, error);
}

bool power_survey(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                  BmcSurvey *survey, GError **error)
{
    if (!DRIVERS[config->driver]->survey)
        return power_read(config, uri, cancel, &(PowerReading){0}, error);
    return run(config, uri, cancel, (Request){VERB_SURVEY, .result = survey}, error);
}

/* A BMC may accept the request and ignore it, so only a reading counts. */
static bool await_off(const PowerConfig *config, PowerCancel *cancel, GError **error)
{
    g_auto(PowerCall) waiting = {0};
    PowerReading reading = POWER_READING_UNKNOWN;

    if (!power_call_begin(&waiting, config, NULL, cancel, error))
        return false;
    while (power_read(config, NULL, cancel, &reading, error)) {
        if (reading == POWER_READING_OFF)
            return true;
        power_call_wait(&waiting, -1, config->timeout_ms / READINGS_PER_TIMEOUT);
        if (power_call_left_ms(&waiting) == 0)
            return error_set(error, ERROR_FAILED,
                             "it accepted the request, but after %s it did "
                             "not read off",
                             units_duration(config->timeout_ms).text);
    }
    return false;
}

bool power_cut(const PowerConfig *config, const PowerGuard *guard, PowerCancel *cancel,
               GError **error)
{
    return guard->check(guard->data, error) &&
           run(config, NULL, cancel, (Request){VERB_CUT, .guard = guard}, error) &&
           await_off(config, cancel, error);
}

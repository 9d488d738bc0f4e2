/*
 * Powers one host off and on. A driver only forwards a request or reads the power state; the
 * controller decides when, and waits for the result. So success means "the request was accepted",
 * never "the host is off". Each request is safe to repeat, and is repeated while the BMC is busy.
 *
 * These functions block, so call them on a worker thread. Each returns within the configuration's
 * `timeout_ms`, and at once when cancelled. They only read the configuration, and any number may
 * run at a time. Secrets are read at each call and appear in no error.
 */
#pragma once

#include "base/units.h"
#include "daemon/power/call.h"

/* Time for the checks before a power-off: reading the BMC's UUID and listing the host's domains. */
#define POWER_CHECK_MS (90 * SECOND_MS)

/* Checks that a host may still be powered off. */
typedef struct {
    bool (*check)(void *data, GError **error);
    void *data;
} PowerGuard;

/*
 * `uri` is the host's libvirt URI, which only the suspend driver uses. `cancel` may be NULL.
 *
 * power_off asks for a graceful shutdown or a suspend; the caller must check that the host is
 * empty. `guard` must pass before each further try, and if it is NULL there is none. After a
 * failure the request may still have arrived.
 */
bool power_off(const PowerConfig *config, const char *uri, const PowerGuard *guard,
               PowerCancel *cancel, GError **error);
bool power_on(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error);

/*
 * Cuts the power through a BMC or a fence agent, and succeeds only once that reads off. `guard`
 * must pass before each try. It may take three times `timeout_ms`.
 */
bool power_cut(const PowerConfig *config, const PowerGuard *guard, PowerCancel *cancel,
               GError **error);

/* Sets `uuid` to the BMC's system UUID, in any byte order, or to NULL. The caller frees it. */
bool power_read_uuid(const PowerConfig *config, PowerCancel *cancel, char **uuid, GError **error);

/*
 * Fails if the BMC or the state command does not answer. The suspend driver, and the command driver
 * with no `state_command`, never read OFF: for them, only missing heartbeats show it.
 */
bool power_read(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                PowerReading *reading, GError **error);

/* Fails as power_read() does, but fills in what it can of `survey` even then. Needs a driver. */
bool power_survey(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                  BmcSurvey *survey, GError **error);

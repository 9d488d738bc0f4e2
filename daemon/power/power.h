/*
 * Switching one host off and on. A driver only passes a request on, or reads the state back; the
 * controller decides when, waits for the result and retries. So success means "the request was
 * accepted", never "the host is off", and each request is safe to repeat.
 *
 * The calls at the end of this file block, so they belong on a worker thread. Each returns within
 * the configuration's `timeout_ms`, and at once when cancelled. They only read the configuration,
 * and any number may run at a time. Secrets are read at each call and appear in no error.
 */
#pragma once

#include "base/units.h"
#include "daemon/power/call.h"

/* For what precedes a power-off: asking the BMC for its UUID, and libvirt for the host's guests. */
#define POWER_CHECK_MS (90 * SECOND_MS)

/*
 * `uri` is the host's libvirt URI, which only the suspend driver uses. `cancel` may be NULL.
 *
 * power_off asks for a graceful shutdown or a suspend, and does not look for guests. After a
 * failure the request may still have arrived.
 */
bool power_off(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error);
bool power_on(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error);

/* The system UUID that a BMC gives, in any byte order, for the caller to free; or NULL for none. */
bool power_read_uuid(const PowerConfig *config, PowerCancel *cancel, char **uuid, GError **error);

/*
 * Fails if a BMC or command that should answer does not. The suspend driver, and the command driver
 * with no `state_command`, never read OFF: the only sign of it is the host's silence.
 */
bool power_read(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                PowerReading *reading, GError **error);

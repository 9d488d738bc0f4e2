/* Checks that a host's power driver controls that host, and not another machine. */
#pragma once

#include "daemon/power/power.h"
#include "virt/connection.h"

typedef enum {
    UUIDS_UNKNOWN, /* one is missing, malformed or a vendor's placeholder */
    UUIDS_SAME,
    UUIDS_DIFFERENT,
} UuidMatch;

/* Each is NULL, or 32 hexadecimal digits with any dashes and spaces. The byte orders may differ. */
UuidMatch power_match_uuids(const char *one, const char *other);

/*
 * Fails if the BMC does not answer, or if its UUID is not the expected one: `system_uuid`, or else
 * the host's. With `must_identify` it also fails unless a unique UUID proves the match. It blocks.
 */
bool power_check_identity(const PowerConfig *config, virConnect *host, bool must_identify,
                          PowerCancel *cancel, GError **error);

/* Making sure that a host's power driver leads to that host, and not to another machine. */
#pragma once

#include "daemon/power/power.h"
#include "virt/connection.h"

typedef enum {
    UUIDS_UNKNOWN, /* one is missing, malformed or a maker's placeholder */
    UUIDS_SAME,
    UUIDS_DIFFERENT,
} UuidMatch;

/* Each is NULL, or 32 hexadecimal digits with any dashes and spaces. The byte orders may differ. */
UuidMatch power_match_uuids(const char *one, const char *other);

/*
 * Fails if the BMC does not answer, or gives another UUID than that of `host` or the configured
 * one. With `must_identify` it also fails if nothing shows where the driver leads. It blocks.
 */
bool power_check_identity(const PowerConfig *config, virConnect *host, bool must_identify,
                          PowerCancel *cancel, GError **error);

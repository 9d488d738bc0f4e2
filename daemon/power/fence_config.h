/* An item of a host's `fence:` list in placerd.yaml. */
#pragma once

#include "daemon/power/config.h"

typedef enum {
    FENCE_BMC, /* the one under the host's `power:` */
    FENCE_AGENT,
} FenceDriver;

typedef struct {
    FenceDriver driver;
    PowerConfig agent; /* all zeros for FENCE_BMC */
} FenceDevice;

extern const YamlTable fence_device_table; /* for yaml_array */

/* `power` is the host's own. The result is what the functions of power.h take. */
const PowerConfig *fence_device_power(const FenceDevice *device, const PowerConfig *power);

/* The `recovery:` mapping of placerd.yaml, and what follows from a host's `fence:`. */
#pragma once

#include "control/interface/config.h"
#include "daemon/config/etcd.h"
#include "daemon/power/fence_config.h"

extern const YamlTable recovery_config_table;

/* The MAC addresses of this machine's own network cards, by which a VM that runs it is known. */
GStrv recovery_own_addresses(void);

/* Adds the names that a VM would have if it ran a member of etcd. `store` may be NULL. */
void recovery_add_etcd_names(RecoveryConfig *recovery, const StandbyConfig *store);

/* Sets the host's `fence_paths` and `fence_ms`. `devices` is of FenceDevice, or NULL. */
void recovery_describe_devices(HostConfig *host, const GArray *devices, const PowerConfig *power);

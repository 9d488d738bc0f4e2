/* What libvirt is asked so that a VM can be restarted on another host. Every call blocks. */
#pragma once

#include "model/definition.h"
#include "model/settings.h"
#include "virt/connection.h"

typedef struct {
    const Settings *settings;
    const char *boot_id;  /* for STAMP_SET */
    GStrv service_guests; /* names and MAC addresses of the VMs that run placerd or etcd */
} RestartContext;

/* The result owns its members. The connection must be read-write. */
Definition restart_run_task(virConnect *host, const DefinitionTask *task,
                            const RestartContext *context);

/* As virt_error(), for a VM that has failed to start. See DISK_LOCKED. */
bool restart_error(GError **error);

/*
 * Removes a stopped definition that a restart has left behind, but not the VM's disks, UEFI
 * variables or TPM state. Its snapshots first go to the VM's definition on `owner`. If `owner` is
 * NULL, a definition that has snapshots is refused.
 */
bool restart_remove_stale(virConnect *host, virConnect *owner, const char *uuid, GError **error);

/*
 * The last checks before a migration, which query libvirt instead of relying on agents' reports.
 * They leave the VM as it is. Problems that libvirt detects itself before it copies any memory,
 * such as a missing bridge, are left to it. The call blocks; any thread may make it.
 */
#pragma once

#include "model/manifest.h"
#include "virt/local_files.h"

/* The VM to migrate, and the state that it was in when the migration was decided. */
typedef struct {
    const char *uuid;
    bool offline; /* it is stopped, so it has no memory to move */
    bool persistent;
    const Settings *settings;
    bool optional;     /* neither a drain nor the operator asks for the move */
    bool copy_storage; /* its local files may be copied */
} MigrationRequest;

/*
 * Returns the VM's local files, of which it may have none. Fails with ERROR_REFUSED, naming the
 * blocker, or with any error from libvirt. Whether the files fit on the target is in copy_check.h.
 */
LocalFiles *preflight_check(const MigrationRequest *request, virConnect *source, virConnect *target,
                            GError **error);

/*
 * Likewise for a running or paused VM, whatever its target, and with libvirt's own opinion. Local
 * files are refused only if they could never be copied.
 */
bool preflight_check_vm(virDomain *domain, const Settings *settings, GError **error);

/*
 * Tests a migration path, or a host's hook, with a small, paused VM that has no disk or network,
 * and that is created for the test and destroyed afterwards. It migrates only once, because a
 * second migration would kill it (see pause.h). No other VM is touched. Blocks.
 */
#pragma once

#include "model/definition.h"
#include "virt/migration_call.h"

#define TRIAL_VM_NAME "placerd-trial"

/* Only the URIs, the address and the settings of `path` are read. */
bool trial_migrate(const MigrationSpec *path, GError **error);

/* Asks the host to start such a VM with a wrong boot stamp. Sets `error` for HOOK_UNKNOWN. */
HookTrial trial_hook(virConnect *host, GError **error);

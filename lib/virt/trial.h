/*
 * A trial migration. The guest is a small, paused one with no disk or network, which is made for
 * the purpose and destroyed afterwards. Each is moved once, so the second move that kills a paused
 * guest (see pause.h) never comes. No other guest is touched. These block.
 */
#pragma once

#include "virt/migration.h"

#define TRIAL_GUEST_NAME "placerd-trial"

/* Only the URIs, the address and the settings of `path` are read. */
bool trial_migrate(const MigrationSpec *path, GError **error);

/*
 * Checks etcd's access control. Whoever can write to etcd can have placerd start a VM, and every
 * host holds a certificate from the agents' authority, so etcd must not trust that authority.
 */
#pragma once

#include "daemon/config/etcd.h"

/*
 * Tries a read at each member with no certificate, and with one from the agents' authority. Fails
 * as ERROR_REFUSED if any succeeds. A member that is down passes. It blocks.
 */
bool access_check_members(const StandbyConfig *config, GError **error);

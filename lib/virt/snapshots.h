/* The metadata of a domain's snapshots, which libvirt keeps on its host. It may hold passwords. */
#pragma once

#include "virt/connection.h"

/*
 * Gives `to` the snapshots of `from`, which may be the same domain, with that boot stamp or none.
 * Otherwise the hook would refuse a revert. `to` keeps its current snapshot if it has one. Blocks.
 */
bool snapshots_copy(virDomain *from, virDomain *to, const char *boot_id, GError **error);

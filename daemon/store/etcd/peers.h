/*
 * Tracks the machines that run a placerd, so that none is powered off, fenced or stamped. Each
 * daemon keeps its boot id and its MAC addresses in keys `daemon/NAME/ID`, which expire unless
 * refreshed. Calls block, as in etcd.h.
 */
#pragma once

#include "daemon/store/etcd/etcd.h"

bool peers_announce(Etcd *etcd, const StandbyConfig *config, int64_t lifetime_ms, GError **error);

/* Every daemon's ids, for the caller to free; NULL on failure. */
GStrv peers_list(Etcd *etcd, GError **error);

/* Which certificates are near their end, for the status. Call on the loop's thread. */
#pragma once

#include "daemon/daemon.h"

/* At most two sentences: one on the daemon's own certificate, one on all its agents'. Or NULL. */
GStrv expiry_warnings(const Daemon *daemon);

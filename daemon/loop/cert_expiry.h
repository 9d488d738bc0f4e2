/* Which certificates are near their end, for the status. Call on the loop's thread. */
#pragma once

#include "daemon/loop/loop.h"

/* At most two sentences: one on the daemon's own certificate, one on all its agents'. Or NULL. */
GStrv cert_expiry_warnings(const Loop *loop);

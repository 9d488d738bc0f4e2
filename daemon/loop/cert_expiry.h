/* Warns of expiring certificates in the status reply. For the loop's thread. */
#pragma once

#include "daemon/loop/loop.h"

/* At most two warnings, one for the daemon's certificate and one for all the agents'; or NULL. */
GStrv cert_expiry_warnings(const Loop *loop);

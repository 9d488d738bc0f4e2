/*
 * Tells clusters apart by their configuration, so that a daemon with no state of its own does not
 * adopt another cluster's. An identity is text, with a line for each of the agents' authorities and
 * for a sample of the hosts. Any thread may call.
 */
#pragma once

#include "daemon/config/config.h"

/* Reads `tls.ca`. */
char *identity_of_cluster(const DaemonConfig *config);

/* Whether two identities have one in common. Also true if either has none. */
bool identity_shares_authority(const char *one, const char *other);
bool identity_shares_host(const char *one, const char *other);

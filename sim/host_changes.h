/* Gives a workload more hosts or fewer before it runs, and says so in its notes. */
#pragma once

#include "sim/workload.h"

/*
 * `what` is HOST or HOST=N for copies of a host, or a host as a cluster file gives it, in braces.
 * The new hosts are up and empty.
 */
bool host_changes_add(Workload *workload, const char *what, GError **error);

/*
 * Drains the hosts that match the names or globs, and takes them out of the cluster with
 * their failures. Fails as ERROR_REFUSED if a running VM has nowhere to go.
 */
bool host_changes_remove(Workload *workload, GStrv names, GError **error);

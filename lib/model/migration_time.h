/* How fast a migration is expected to be, from what was measured or else from what is declared. */
#pragma once

#include "model/snapshot.h"

/* 10 Gbit/s, for hosts of which nothing is known. */
#define DEFAULT_MIGRATION_BYTES_PER_S 1.25e9

/* The speed of recent migrations between the hosts, or else the mean of those from `from`; or 0. */
double migration_measured_rate(const Snapshot *snapshot, int from, int to);

/*
 * That speed or, if there is none, the slower of the hosts' networks; and at most
 * migration.bandwidth. INFINITY if none of these is known. Either host may be NO_HOST.
 */
double migration_known_rate(const Snapshot *snapshot, int from, int to);

/* The same, but the default in place of INFINITY. */
double migration_rate(const Snapshot *snapshot, int from, int to);

/* The time to copy a VM's local disks at that rate. */
double migration_disk_seconds(const Snapshot *snapshot, const Vm *vm, double bytes_per_s);

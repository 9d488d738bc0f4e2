#include "model/migration_time.h"

double migration_measured_rate(const Snapshot *snapshot, int from, int to)
{
    const GArray *rates = from == NO_HOST ? NULL : snapshot->hosts[from].migration_rates;
    double mean = 0;

    STORAGE_EACH (const MigrationRate, rate, rates) {
        if (rate->to == to)
            return (double)rate->bytes_per_s;
        mean += (double)rate->bytes_per_s / rates->len;
    }
    return mean;
}

static double or_unlimited(double bytes_per_s)
{
    return bytes_per_s > 0 ? bytes_per_s : INFINITY;
}

static double network_rate(const Snapshot *snapshot, int host)
{
    return or_unlimited(host == NO_HOST ? 0
                                        : (double)snapshot->hosts[host].spec->network_bytes_per_s);
}

double migration_known_rate(const Snapshot *snapshot, int from, int to)
{
    double measured = migration_measured_rate(snapshot, from, to);
    double link =
        measured > 0 ? measured : fmin(network_rate(snapshot, from), network_rate(snapshot, to));

    return fmin(link, or_unlimited((double)snapshot->settings->migration.bandwidth_bytes_per_s));
}

double migration_rate(const Snapshot *snapshot, int from, int to)
{
    double known = migration_known_rate(snapshot, from, to);

    return isinf(known) ? DEFAULT_MIGRATION_BYTES_PER_S : known;
}

/* QEMU counts the holes of a disk against migration.bandwidth, although it does not send them. */
double migration_disk_seconds(const Snapshot *snapshot, const Vm *vm, double bytes_per_s)
{
    int64_t limit = snapshot->settings->migration.bandwidth_bytes_per_s;
    double seconds = (double)local_disks_data_bytes(vm->local_disks) / bytes_per_s;

    if (limit == 0 || vm->state == VM_STOPPED)
        return seconds;
    return fmax(seconds, (double)local_disks_size_bytes(vm->local_disks) / (double)limit);
}

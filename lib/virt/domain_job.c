#include "virt/domain_job.h"

#include "model/vm.h"

static int64_t get_count(virTypedParameter *stats, int count, const char *name)
{
    unsigned long long value = 0;
    virTypedParamsGetULLong(stats, count, name, &value);
    return (int64_t)value;
}

static MigrationProgress get_progress(virTypedParameter *stats, int count)
{
    MigrationProgress progress = {
        .disk_total_bytes = get_count(stats, count, VIR_DOMAIN_JOB_DISK_TOTAL),
        .disk_remaining_bytes = get_count(stats, count, VIR_DOMAIN_JOB_DISK_REMAINING),
        .bytes_per_s = get_count(stats, count, VIR_DOMAIN_JOB_MEMORY_BPS),
        .dirty_bytes_per_s = get_count(stats, count, VIR_DOMAIN_JOB_MEMORY_DIRTY_RATE) *
                             get_count(stats, count, VIR_DOMAIN_JOB_MEMORY_PAGE_SIZE),
        .iteration = (int)get_count(stats, count, VIR_DOMAIN_JOB_MEMORY_ITERATION),
    };
    progress.total_bytes =
        get_count(stats, count, VIR_DOMAIN_JOB_MEMORY_TOTAL) + progress.disk_total_bytes;
    progress.remaining_bytes =
        get_count(stats, count, VIR_DOMAIN_JOB_MEMORY_REMAINING) + progress.disk_remaining_bytes;
    virTypedParamsGetInt(stats, count, VIR_DOMAIN_JOB_AUTO_CONVERGE_THROTTLE,
                         &progress.throttle_percent);
    return progress;
}

/* libvirt reports an incoming migration and a stopped domain as errors. */
static bool interpret_failure(DomainJob *job, GError **error)
{
    switch (virGetLastErrorCode()) {
    case VIR_ERR_OPERATION_UNSUPPORTED: /* only a migration's source has statistics */
        job->kind = DOMAIN_JOB_ARRIVING;
        return true;
    case VIR_ERR_OPERATION_INVALID: /* the VM is not running */
        return true;
    default:
        return virt_error(error, "cannot read the guest's job");
    }
}

/* QEMU reports a pause before any later statistics, so the state is read after them. */
static bool read_phase(virDomain *domain, int type, DomainJob *job, GError **error)
{
    int state, reason;
    if (virDomainGetState(domain, &state, &reason, 0) < 0)
        return virt_error(error, "cannot read the guest's state");

    if (type == VIR_DOMAIN_JOB_FAILED || type == VIR_DOMAIN_JOB_CANCELLED)
        job->phase = MIGRATION_FAILED;
    else if (state == VIR_DOMAIN_SHUTOFF ||
             (state == VIR_DOMAIN_PAUSED && reason == VIR_DOMAIN_PAUSED_MIGRATION))
        job->phase = MIGRATION_SWITCHING;
    else if (job->progress.total_bytes > job->progress.disk_total_bytes)
        job->phase = MIGRATION_COPYING;
    else
        job->phase = job->progress.total_bytes > 0 ? MIGRATION_MIRRORING : MIGRATION_PREPARING;
    return true;
}

bool domain_job_read(virDomain *domain, DomainJob *job, GError **error)
{
    virTypedParameter *stats = NULL;
    int type, count = 0, operation = VIR_DOMAIN_JOB_OPERATION_UNKNOWN;
    *job = (DomainJob){.kind = DOMAIN_JOB_NONE};
    if (virDomainGetJobStats(domain, &type, &stats, &count, 0) < 0)
        return interpret_failure(job, error);

    virTypedParamsGetInt(stats, count, VIR_DOMAIN_JOB_OPERATION, &operation);
    if (operation == VIR_DOMAIN_JOB_OPERATION_MIGRATION_OUT)
        *job = (DomainJob){.kind = DOMAIN_JOB_LEAVING,
                           .progress = get_progress(stats, count),
                           .sent_bytes = get_count(stats, count, VIR_DOMAIN_JOB_MEMORY_PROCESSED)};
    else if (type != VIR_DOMAIN_JOB_NONE)
        job->kind = DOMAIN_JOB_OTHER;
    virTypedParamsFree(stats, count);
    return job->kind != DOMAIN_JOB_LEAVING || read_phase(domain, type, job, error);
}

const char *domain_job_blocker(virDomain *domain, GStrv disks)
{
    DomainJob job;
    virDomainBlockJobInfo info;
    if (!domain_job_read(domain, &job, NULL))
        return NULL;
    if (job.kind == DOMAIN_JOB_OTHER)
        return "has a backup or another libvirt job running";
    for (char **disk = disks; job.kind == DOMAIN_JOB_NONE && disk && *disk; disk++) {
        if (virDomainGetBlockJobInfo(domain, *disk, &info,
                                     VIR_DOMAIN_BLOCK_JOB_INFO_BANDWIDTH_BYTES) == 1)
            return BLOCKER_BLOCK_JOB;
    }
    return NULL;
}

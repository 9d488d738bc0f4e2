#include "virt/abort.h"

#include "base/log.h"
#include "base/units.h"
#include "virt/activation.h"

#define READINGS_PER_S 4
#define MIN_MIB_PER_S 1 /* QEMU takes 0 for no limit */
#define MIN_DOWNTIME_MS 1
#define MARGIN_READINGS (2 * READINGS_PER_S)
#define STALLED_READINGS (5 * READINGS_PER_S)

static bool lasts_for_margin(int64_t before_bytes, int64_t remaining_bytes)
{
    return remaining_bytes >= MARGIN_READINGS * MAX(before_bytes - remaining_bytes,
                                                    MIN_MIB_PER_S * MIB / READINGS_PER_S);
}

static int64_t memory_remaining_bytes(const DomainJob *job)
{
    return job->progress.remaining_bytes - job->progress.disk_remaining_bytes;
}

/*
 * QEMU recomputes how much it may leave for the switch-over only as it sends, so the lowered limits
 * surely apply only once it has sent more. Zero pages are sent far faster than the bandwidth limit.
 * The copying of disks cannot be slowed down, but all the memory has to follow it.
 */
static bool is_far_from_end(const DomainJob *before, const DomainJob *now)
{
    if (now->phase == MIGRATION_MIRRORING)
        return lasts_for_margin(before->progress.disk_remaining_bytes,
                                now->progress.disk_remaining_bytes);
    return now->phase == MIGRATION_COPYING && now->sent_bytes > before->sent_bytes &&
           lasts_for_margin(memory_remaining_bytes(before), memory_remaining_bytes(now));
}

/*
 * Counts readings, not seconds. QEMU answers no query while it works on the switch-over, so many
 * readings in one phase show that it is waiting for the target or cannot converge.
 */
bool abort_is_safe(AbortWatch *watch, const DomainJob *job)
{
    DomainJob before = watch->last;

    watch->readings = job->phase == before.phase ? watch->readings + 1 : 1;
    watch->last = *job;
    return watch->readings > STALLED_READINGS ||
           (watch->readings > 1 && is_far_from_end(&before, job));
}

/*
 * Lowers the limits and rereads the job. libvirt restores the domain's own limits when copying
 * ends; if it did so just before they were lowered, the bandwidth is restored here.
 */
static bool slow_down(virDomain *domain, DomainJob *job, GError **error)
{
    unsigned long mib_per_s;

    if (virDomainMigrateGetMaxSpeed(domain, &mib_per_s, 0) < 0 ||
        virDomainMigrateSetMaxDowntime(domain, MIN_DOWNTIME_MS, 0) < 0 ||
        virDomainMigrateSetMaxSpeed(domain, MIN_MIB_PER_S, 0) < 0)
        return virt_error(error, "cannot slow the migration down");
    if (!domain_job_read(domain, job, error))
        return false;
    if (job->phase != MIGRATION_COPYING)
        virDomainMigrateSetMaxSpeed(domain, mib_per_s, 0);
    return true;
}

static bool abort_when_safe(virDomain *domain, GError **error)
{
    const char *name = virDomainGetName(domain);
    AbortWatch watch = {0};

    for (DomainJob job; domain_job_read(domain, &job, error);
         g_usleep(G_USEC_PER_SEC / READINGS_PER_S)) {
        /* Limits set earlier would be lost: libvirt sets the bandwidth when copying begins. */
        if (job.phase == MIGRATION_COPYING && watch.last.phase != MIGRATION_COPYING &&
            !slow_down(domain, &job, error))
            return false;
        if (job.kind != DOMAIN_JOB_LEAVING || job.phase == MIGRATION_FAILED)
            return true;
        if (job.phase == MIGRATION_SWITCHING && watch.last.phase != MIGRATION_SWITCHING)
            log_about(LEVEL_INFO, NULL, name,
                      "%s is already switching over, so its migration is aborted only if it stalls",
                      name);
        if (abort_is_safe(&watch, &job))
            return virDomainAbortJob(domain) == 0 ||
                   virt_error(error, "cannot abort the migration");
    }
    return false;
}

bool abort_migration(virDomain *domain, GError **error)
{
    g_autoptr(GError) failure = NULL;

    /* Any of the libvirt calls fails if the migration completes meanwhile. */
    if (abort_when_safe(domain, &failure) || failure->code == ERROR_NOT_FOUND ||
        virDomainIsActive(domain) == 0)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool abort_restored_migration(virDomain *domain, GError **error)
{
    DomainJob job;

    if (!domain_job_read(domain, &job, error))
        return false;
    if (job.kind != DOMAIN_JOB_LEAVING)
        return true;
    if (!abort_migration(domain, error))
        return false;
    for (int readings = 0; readings < STALLED_READINGS && domain_job_read(domain, &job, NULL);
         readings++, g_usleep(G_USEC_PER_SEC / READINGS_PER_S)) {
        if (job.kind == DOMAIN_JOB_NONE)
            return virDomainIsActive(domain) != 1 || activation_restore(domain, error);
    }
    return true;
}

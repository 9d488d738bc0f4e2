#include "virt/migration.h"

#include "base/log.h"
#include "base/units.h"
#include "virt/domain.h"
#include "virt/domain_job.h"

#include <string.h>

#define WATCH_US (G_USEC_PER_SEC / 4)
#define DOWNTIME_STEPS 5
#define TARGET_LOST "libvirt on its target has stopped answering"

struct Migration {
    MigrationSpec spec;
    virDomain *domain;
    virDomain *watched; /* the same guest on a second connection, which the long call cannot clog */
    virConnect *target;
    bool target_lost; /* the watcher has aborted the move for that reason */

    GMutex lock; /* for the rest */
    GCond changed;
    Progress progress;
    bool aborting;
    bool over;
};

Migration *migration_new(const MigrationSpec *spec)
{
    Migration *migration = g_new0(Migration, 1);
    migration->spec = *spec;
    g_mutex_init(&migration->lock);
    g_cond_init(&migration->changed);
    return migration;
}

void migration_disconnect(Migration *migration)
{
    g_clear_pointer(&migration->domain, virDomainFree);
    g_clear_pointer(&migration->watched, virDomainFree);
    g_clear_pointer(&migration->target, virConnectClose);
}

void migration_free(Migration *migration)
{
    g_assert(!migration->domain && !migration->watched && !migration->target);
    g_mutex_clear(&migration->lock);
    g_cond_clear(&migration->changed);
    g_free(migration);
}

/* The domain keeps its connection open. */
static virDomain *open_guest(const MigrationSpec *spec, GError **error)
{
    g_autoptr(virConnect) source = virt_open(spec->source_uri, VIRT_READ_WRITE, error);
    return source ? domain_get(source, spec->departure.uuid, error) : NULL;
}

bool migration_prepare(Migration *migration, GError **error)
{
    const MigrationSpec *spec = &migration->spec;
    return (migration->domain = open_guest(spec, error)) &&
           (migration->watched = open_guest(spec, error)) &&
           (migration->target = virt_open_watchful(spec->target_uri, error)) &&
           preflight_check(&spec->departure, virDomainGetConnect(migration->domain),
                           migration->target, error);
}

unsigned migration_flags(const Departure *departure)
{
    const MigrationSettings *settings = &departure->settings->migration;
    unsigned flags = VIR_MIGRATE_PEER2PEER;
    /* Either alone would leave the guest with two definitions or none. */
    if (departure->persistent)
        flags |= VIR_MIGRATE_PERSIST_DEST | VIR_MIGRATE_UNDEFINE_SOURCE;
    if (departure->offline)
        return flags | VIR_MIGRATE_OFFLINE;
    return flags | VIR_MIGRATE_LIVE | VIR_MIGRATE_ABORT_ON_ERROR |
           (settings->auto_converge ? VIR_MIGRATE_AUTO_CONVERGE : 0) |
           (settings->tls ? VIR_MIGRATE_TLS : 0);
}

virTypedParameter *migration_parameters(const MigrationSpec *spec, int *count)
{
    const MigrationSettings *settings = &spec->departure.settings->migration;
    virTypedParameter *list = NULL;
    int room = 0;
    *count = 0;
    if (spec->departure.offline)
        return NULL;

    /* libvirt counts in whole MiB/s, and takes 0 for no limit. */
    if (settings->bandwidth_bytes_per_s > 0)
        virTypedParamsAddULLong(&list, count, &room, VIR_MIGRATE_PARAM_BANDWIDTH,
                                MAX(1, settings->bandwidth_bytes_per_s / MIB));
    if (!spec->address)
        return list;

    g_autofree char *uri = g_uri_join(0, "tcp", NULL, spec->address, -1, "", NULL, NULL);
    virTypedParamsAddString(&list, count, &room, VIR_MIGRATE_PARAM_URI, uri);
    if (g_hostname_is_ip_address(spec->address))
        virTypedParamsAddString(&list, count, &room, VIR_MIGRATE_PARAM_LISTEN_ADDRESS,
                                spec->address);

    /* The target's certificate names the host, and seldom its address on a migration network. */
    g_autofree char *name = virt_uri_host(spec->peer_uri);
    if (settings->tls && name)
        virTypedParamsAddString(&list, count, &room, VIR_MIGRATE_PARAM_TLS_DESTINATION, name);
    return list;
}

/* Each pass over the memory that does not end the move allows a longer pause. */
int64_t migration_downtime_ms(const MigrationSettings *settings, int iteration)
{
    return MAX(1, settings->max_downtime_ms * CLAMP(iteration, 1, DOWNTIME_STEPS) / DOWNTIME_STEPS);
}

Progress migration_progress(Migration *migration)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    return migration->progress;
}

static void raise_flag(Migration *migration, bool *flag)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    *flag = true;
    g_cond_signal(&migration->changed);
}

void migration_abort(Migration *migration)
{
    raise_flag(migration, &migration->aborting);
}

/* False once the call has returned. */
static bool wait_to_look(Migration *migration, bool *aborting)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    if (!migration->over)
        g_cond_wait_until(&migration->changed, &migration->lock, g_get_monotonic_time() + WATCH_US);
    *aborting = migration->aborting;
    return !migration->over;
}

static void abort_for_lost_target(Migration *migration)
{
    if (virDomainAbortJob(migration->watched) < 0 || migration->target_lost)
        return;
    migration->target_lost = true;
    const char *name = virDomainGetName(migration->watched);
    log_about(LEVEL_WARNING, NULL, name, "aborting the move of %s: " TARGET_LOST, name);
}

/* Failures are let pass: each step is tried again, and the call itself says how the move ended. */
static void *watch(void *data)
{
    Migration *migration = data;
    const MigrationSettings *settings = &migration->spec.departure.settings->migration;
    int64_t downtime_ms = migration_downtime_ms(settings, 0);
    for (bool aborting; wait_to_look(migration, &aborting);) {
        DomainJob job;
        if (!domain_job_read(migration->watched, &job, NULL) || job.kind != DOMAIN_JOB_LEAVING)
            continue;
        g_mutex_lock(&migration->lock);
        migration->progress = job.progress;
        g_mutex_unlock(&migration->lock);

        int64_t wanted_ms = migration_downtime_ms(settings, job.progress.iteration);
        if (aborting) {
            virDomainAbortJob(migration->watched);
        } else if (virConnectIsAlive(migration->target) == 0) {
            abort_for_lost_target(migration);
        } else if (wanted_ms > downtime_ms &&
                   virDomainMigrateSetMaxDowntime(migration->watched, wanted_ms, 0) == 0) {
            downtime_ms = wanted_ms;
            log_debug("%s may now pause for %s to switch over",
                      virDomainGetName(migration->watched), units_duration(downtime_ms).text);
        }
    }
    return NULL;
}

bool migration_send(virDomain *domain, const MigrationSpec *spec, GError **error)
{
    int count;
    virTypedParameter *parameters = migration_parameters(spec, &count);
    bool moved = virDomainMigrateToURI3(domain, spec->peer_uri, parameters, count,
                                        migration_flags(&spec->departure)) == 0 ||
                 virt_error(error, "libvirt");
    virTypedParamsFree(parameters, count);
    return moved;
}

static bool migrate_watched(Migration *migration, GError **error)
{
    GThread *watcher = g_thread_try_new("migration", watch, migration, error);
    if (!watcher)
        return false;
    bool moved = migration_send(migration->domain, &migration->spec, error);
    raise_flag(migration, &migration->over);
    g_thread_join(watcher);
    if (!moved && migration->target_lost) {
        g_clear_error(error);
        return error_set(error, ERROR_FAILED, "aborted, for " TARGET_LOST);
    }
    return moved;
}

bool migration_run(Migration *migration, GError **error)
{
    const Departure *departure = &migration->spec.departure;
    if (departure->offline)
        return migration_send(migration->domain, &migration->spec, error);

    /* Set beforehand, for a small guest can be gone before the watcher first looks. */
    unsigned long long usual_ms;
    int64_t first_ms = migration_downtime_ms(&departure->settings->migration, 0);
    if (virDomainMigrateGetMaxDowntime(migration->domain, &usual_ms, 0) < 0 ||
        virDomainMigrateSetMaxDowntime(migration->domain, first_ms, 0) < 0)
        return virt_error(error, "cannot limit the guest's downtime");

    bool moved = migrate_watched(migration, error);
    if (!moved)
        virDomainMigrateSetMaxDowntime(migration->domain, usual_ms, 0);
    return moved;
}

#include "virt/migration.h"

#include "base/log.h"
#include "base/units.h"
#include "virt/abort.h"
#include "virt/activation.h"
#include "virt/domain.h"

#define WATCH_US (G_USEC_PER_SEC / 4)
#define DOWNTIME_STEPS 5
#define TARGET_LOST "libvirt on its target has stopped answering"

struct Migration {
    MigrationSpec spec;
    virDomain *domain;
    virDomain *watched; /* on a second connection, which the migration call cannot block */
    virConnect *target;
    bool target_lost; /* set when the watcher aborts for that reason */

    GMutex lock; /* guards the members below */
    GCond changed;
    MigrationProgress progress;
    bool aborting;
    bool finished;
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
static virDomain *open_vm(const MigrationSpec *spec, GError **error)
{
    g_autoptr(virConnect) source = virt_open(spec->source_uri, VIRT_READ_WRITE, error);
    return source ? domain_get(source, spec->request.uuid, error) : NULL;
}

/* A stopped VM has no memory to send. */
static bool choose_transport(const MigrationSpec *spec, MigrationTransport *transport,
                             GError **error)
{
    const MigrationRequest *request = &spec->request;
    MigrationTls tls = request->offline ? MIGRATION_TLS_NEVER : request->settings->migration.tls;
    return transport_choose(tls, spec->qemu_tls, spec->peer_uri, transport, error);
}

static bool check(const Migration *migration, GError **error)
{
    return preflight_check(&migration->spec.request, virDomainGetConnect(migration->domain),
                           migration->target, error);
}

bool migration_prepare(Migration *migration, GError **error)
{
    const MigrationSpec *spec = &migration->spec;
    MigrationTransport transport;
    return choose_transport(spec, &transport, error) &&
           (migration->domain = open_vm(spec, error)) &&
           (migration->watched = open_vm(spec, error)) &&
           (migration->target = virt_open_monitored(spec->target_uri, error)) &&
           check(migration, error);
}

unsigned migration_flags(const MigrationRequest *request, MigrationTransport transport)
{
    const MigrationSettings *settings = &request->settings->migration;
    unsigned flags = VIR_MIGRATE_PEER2PEER;
    /* Either alone would leave the VM with two definitions or none. */
    if (request->persistent)
        flags |= VIR_MIGRATE_PERSIST_DEST | VIR_MIGRATE_UNDEFINE_SOURCE;
    if (request->offline)
        return flags | VIR_MIGRATE_OFFLINE;
    return flags | VIR_MIGRATE_LIVE | VIR_MIGRATE_ABORT_ON_ERROR |
           (settings->auto_converge ? VIR_MIGRATE_AUTO_CONVERGE : 0) |
           (transport == TRANSPORT_TLS ? VIR_MIGRATE_TLS : 0) |
           (transport == TRANSPORT_TUNNEL ? VIR_MIGRATE_TUNNELLED : 0);
}

virTypedParameter *migration_parameters(const MigrationSpec *spec, MigrationTransport transport,
                                        int *count)
{
    const MigrationSettings *settings = &spec->request.settings->migration;
    virTypedParameter *list = NULL;
    int capacity = 0;
    *count = 0;
    if (spec->request.offline)
        return NULL;

    /* libvirt counts in whole MiB/s, and takes 0 for no limit. */
    if (settings->bandwidth_bytes_per_s > 0)
        virTypedParamsAddULLong(&list, count, &capacity, VIR_MIGRATE_PARAM_BANDWIDTH,
                                MAX(1, settings->bandwidth_bytes_per_s / MIB));

    /*
     * The target's certificate has the name by which other hosts know it. That is seldom its
     * address on a migration network, and need not be its own host name, which `tls: true` uses.
     */
    g_autofree char *name = virt_uri_host(spec->peer_uri);
    if (transport == TRANSPORT_TLS && name &&
        (spec->address || settings->tls == MIGRATION_TLS_AUTO))
        virTypedParamsAddString(&list, count, &capacity, VIR_MIGRATE_PARAM_TLS_DESTINATION, name);
    if (!spec->address || transport == TRANSPORT_TUNNEL)
        return list;

    g_autofree char *uri = g_uri_join(0, "tcp", NULL, spec->address, -1, "", NULL, NULL);
    virTypedParamsAddString(&list, count, &capacity, VIR_MIGRATE_PARAM_URI, uri);
    if (g_hostname_is_ip_address(spec->address))
        virTypedParamsAddString(&list, count, &capacity, VIR_MIGRATE_PARAM_LISTEN_ADDRESS,
                                spec->address);
    return list;
}

/* The allowed downtime rises with each pass over the memory, up to the configured limit. */
int64_t migration_downtime_ms(const MigrationSettings *settings, int iteration)
{
    return MAX(1, settings->max_downtime_ms * CLAMP(iteration, 1, DOWNTIME_STEPS) / DOWNTIME_STEPS);
}

MigrationProgress migration_progress(Migration *migration)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    return migration->progress;
}

static void set_flag(Migration *migration, bool *flag)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    *flag = true;
    g_cond_signal(&migration->changed);
}

void migration_abort(Migration *migration)
{
    set_flag(migration, &migration->aborting);
}

/* Waits until the watcher's next poll. Returns false once the migration call has returned. */
static bool wait_to_poll(Migration *migration, bool *aborting)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    if (!migration->finished)
        g_cond_wait_until(&migration->changed, &migration->lock, g_get_monotonic_time() + WATCH_US);
    *aborting = migration->aborting;
    return !migration->finished;
}

static bool has_lost_target(Migration *migration)
{
    if (!migration->target_lost && virConnectIsAlive(migration->target) == 0) {
        const char *name = virDomainGetName(migration->watched);
        log_about(LEVEL_WARNING, NULL, name, "aborting the move of %s: " TARGET_LOST, name);
        migration->target_lost = true;
    }
    return migration->target_lost;
}

/* The watcher thread. It retries a step that fails; the migration call reports the outcome. */
static void *watch(void *data)
{
    Migration *migration = data;
    const MigrationSettings *settings = &migration->spec.request.settings->migration;
    int64_t downtime_ms = migration_downtime_ms(settings, 0);
    for (bool aborting; wait_to_poll(migration, &aborting);) {
        DomainJob job;
        if (!domain_job_read(migration->watched, &job, NULL) || job.kind != DOMAIN_JOB_LEAVING)
            continue;
        g_mutex_lock(&migration->lock);
        migration->progress = job.progress;
        g_mutex_unlock(&migration->lock);

        int64_t wanted_ms = migration_downtime_ms(settings, job.progress.iteration);
        if (aborting || has_lost_target(migration)) {
            if (abort_migration(migration->watched, NULL))
                break;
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
    MigrationTransport transport;
    if (!choose_transport(spec, &transport, error))
        return false;

    int count;
    virTypedParameter *parameters = migration_parameters(spec, transport, &count);
    bool moved = virDomainMigrateToURI3(domain, spec->peer_uri, parameters, count,
                                        migration_flags(&spec->request, transport)) == 0 ||
                 virt_error(error, "libvirt");
    virTypedParamsFree(parameters, count);
    return moved;
}

static bool migrate_watched(Migration *migration, GError **error)
{
    migration->finished = false;
    GThread *watcher = g_thread_try_new("migration", watch, migration, error);
    if (!watcher)
        return false;
    bool moved = migration_send(migration->domain, &migration->spec, error);
    /* libvirt or an operator may have aborted at any moment. Reactivate before the VM writes. */
    if (!moved)
        activation_restore(migration->domain, NULL);
    set_flag(migration, &migration->finished);
    g_thread_join(watcher);
    if (!moved && migration->target_lost) {
        g_clear_error(error);
        return error_set(error, ERROR_FAILED, "aborted because " TARGET_LOST);
    }
    return moved;
}

/* The agents check only that QEMU's certificates exist, so QEMU may still reject them. */
static bool should_tunnel_instead(Migration *migration, const GError *failure)
{
    const MigrationSpec *spec = &migration->spec;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    return spec->qemu_tls && spec->request.settings->migration.tls == MIGRATION_TLS_AUTO &&
           !migration->aborting && migration->progress.total_bytes == 0 &&
           transport_uri_is_private(spec->peer_uri) &&
           g_regex_match_simple("TLS|[Cc]ertificate|credentials", failure->message, 0, 0);
}

static bool migrate_live(Migration *migration, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (migrate_watched(migration, &failure))
        return true;
    if (!should_tunnel_instead(migration, failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    const char *name = virDomainGetName(migration->domain);
    log_about(LEVEL_WARNING, NULL, name,
              "moving %s through libvirt's tunnel, because QEMU's TLS failed: %s", name,
              failure->message);
    migration->spec.qemu_tls = false;
    return check(migration, error) && migrate_watched(migration, error);
}

bool migration_run(Migration *migration, GError **error)
{
    const MigrationRequest *request = &migration->spec.request;
    if (request->offline)
        return migration_send(migration->domain, &migration->spec, error);

    if (!activation_restore(migration->domain, error))
        return false;

    /* Set the downtime now, because a small VM can finish before the watcher's first poll. */
    unsigned long long original_ms;
    int64_t first_ms = migration_downtime_ms(&request->settings->migration, 0);
    if (virDomainMigrateGetMaxDowntime(migration->domain, &original_ms, 0) < 0 ||
        virDomainMigrateSetMaxDowntime(migration->domain, first_ms, 0) < 0)
        return virt_error(error, "cannot limit the guest's downtime");

    bool moved = migrate_live(migration, error);
    if (!moved)
        virDomainMigrateSetMaxDowntime(migration->domain, original_ms, 0);
    return moved;
}

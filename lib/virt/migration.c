#include "virt/migration.h"

#include "base/log.h"
#include "base/strings.h"
#include "base/units.h"
#include "virt/abort.h"
#include "virt/activation.h"
#include "virt/copy_check.h"
#include "virt/domain.h"
#include "virt/file_sender.h"
#include "virt/progress.h"
#include "virt/snapshots.h"

#include <string.h>

#define WATCH_US (G_USEC_PER_SEC / 4)
#define DOWNTIME_STEPS 5
#define TARGET_LOST "libvirt on its target has stopped answering"
#define POOL_FULL "its disks take more room than was counted, and would fill the target's pool"

/* The first versions of libvirt that have these, and the first of QEMU that may fill holes. */
#define ZSTD_VERSION 9004000
#define DETECT_ZEROES_VERSION 10009000
#define FILLING_QEMU_VERSION 8000000

struct Migration {
    MigrationSpec spec;
    virDomain *domain;
    virDomain *watched;         /* on a second connection, which the migration call cannot block */
    virConnect *target;         /* read-only */
    virConnect *target_storage; /* read-write; NULL unless the VM has local files */
    const char *abort_reason;   /* set when the watcher aborts of its own accord */

    /* From the latest check. */
    LocalFiles *files;
    MigrationTraits traits;
    MigrationOptions options;

    FileSender *sender; /* until the files have been sent */
    MigrationPermit *permit;
    void *permit_data;
    int64_t sending_since_us;
    bool snapshots_taken; /* off the source */

    GMutex lock; /* guards the members below */
    GCond changed;
    ProgressMeter meter;
    bool sending;
    bool touched_vm;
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
    g_clear_pointer(&migration->sender, file_sender_close);
    g_clear_pointer(&migration->files, local_files_free);
    g_clear_pointer(&migration->domain, virDomainFree);
    g_clear_pointer(&migration->watched, virDomainFree);
    g_clear_pointer(&migration->target, virConnectClose);
    g_clear_pointer(&migration->target_storage, virConnectClose);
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

/* `get` gives the version of libvirt or of QEMU. One that cannot be read is 0. */
static int count_hosts_since(const Migration *migration, int (*get)(virConnect *, unsigned long *),
                             unsigned long least)
{
    unsigned long source = 0, target = 0;
    get(virDomainGetConnect(migration->domain), &source);
    get(migration->target, &target);
    return (source >= least) + (target >= least);
}

/* Where the holes of raw disks may be filled and libvirt cannot prevent it, they need room too. */
static void plan_for_holes(Migration *migration)
{
    LocalFiles *files = migration->files;
    migration->traits.sparse = NULL;
    if (!files->sparse)
        return;
    if (count_hosts_since(migration, virConnectGetLibVersion, DETECT_ZEROES_VERSION) == 2) {
        migration->traits.sparse = files->sparse;
    } else if (count_hosts_since(migration, virConnectGetVersion, FILLING_QEMU_VERSION) > 0) {
        STORAGE_EACH (LocalDisk, disk, files->disks) {
            if (g_strcmp0(disk->live_format, "raw") == 0)
                disk->data_bytes = disk->size_bytes;
        }
    }
}

/* The transport is tried first, because its refusal needs no connection. */
static bool connect_hosts(Migration *migration, GError **error)
{
    const MigrationSpec *spec = &migration->spec;
    if (!migration_choose(spec, &migration->traits, &migration->options, error) ||
        !(migration->domain = open_vm(spec, error)) ||
        !(migration->target = virt_open_monitored(spec->target_uri, error)))
        return false;

    migration->traits.gains_from_streams =
        !spec->request.offline && spec->request.settings->migration.streams == 0 &&
        migration_gains_from_streams(migration->domain, migration->target);
    migration->traits.has_zstd =
        count_hosts_since(migration, virConnectGetLibVersion, ZSTD_VERSION) == 2;
    return true;
}

static bool check(Migration *migration, GError **error)
{
    const MigrationSpec *spec = &migration->spec;
    g_clear_pointer(&migration->files, local_files_free);
    migration->files = preflight_check(&spec->request, virDomainGetConnect(migration->domain),
                                       migration->target, error);
    if (!migration->files)
        return false;
    migration->traits.devices = migration->files->devices;
    plan_for_holes(migration);
    return migration_choose(spec, &migration->traits, &migration->options, error) &&
           (migration->files->disks->len == 0 || migration->target_storage ||
            (migration->target_storage = virt_open(spec->target_uri, VIRT_READ_WRITE, error)));
}

Manifest *migration_survey(Migration *migration, GError **error)
{
    const MigrationSpec *spec = &migration->spec;
    g_autoptr(Manifest) manifest = manifest_new();
    bool passed = connect_hosts(migration, error) && check(migration, error) &&
                  snapshots_read(migration->domain, SNAPSHOTS_CARRIED, &manifest->set, error) &&
                  (!migration->target_storage ||
                   copy_check_target(migration->files, virDomainGetConnect(migration->domain),
                                     migration->target_storage, spec->request.settings,
                                     spec->incoming, manifest, error));
    return passed ? g_steal_pointer(&manifest) : NULL;
}

static bool check_snapshots(const Migration *migration, const SnapshotSet *stored, GError **error)
{
    g_auto(SnapshotSet) now = {0};
    bool taken = migration->snapshots_taken;
    if (!snapshots_read(migration->domain, SNAPSHOTS_CARRIED, &now, error))
        return false;
    return (strings_equal_as_sets(now.snapshots, taken ? NULL : stored->snapshots) &&
            g_strcmp0(now.current_snapshot, taken ? NULL : stored->current_snapshot) == 0 &&
            strings_equal_as_sets(now.checkpoints, stored->checkpoints)) ||
           error_set(
               error, ERROR_REFUSED,
               "the guest's snapshots or checkpoints have changed since the move was checked");
}

static bool check_against_manifest(Migration *migration, GError **error)
{
    static const Manifest nothing;
    const Manifest *manifest = migration->spec.manifest ? migration->spec.manifest : &nothing;
    return check(migration, error) && copy_check_unchanged(migration->files, manifest, error) &&
           check_snapshots(migration, &manifest->set, error);
}

static bool prepare_copy(Migration *migration, GError **error)
{
    const MigrationSpec *spec = &migration->spec;
    migration->sender =
        file_sender_open(virDomainGetConnect(migration->domain), migration->target_storage,
                         spec->manifest, spec->request.offline, error);
    if (!migration->sender)
        return false;

    unsigned long memory_kib = spec->request.offline ? 0 : virDomainGetMaxMemory(migration->domain);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    migration->meter.file_bytes = file_sender_bytes(migration->sender);
    migration->meter.memory_bytes = (int64_t)MIN(memory_kib, PIB / KIB) * KIB;
    STORAGE_EACH (const LocalDisk, disk, spec->manifest->disks)
        migration->meter.disk_bytes += disk->live_format ? disk->size_bytes : 0;
    return true;
}

bool migration_prepare(Migration *migration, GError **error)
{
    return connect_hosts(migration, error) &&
           (migration->watched = open_vm(&migration->spec, error)) &&
           check_against_manifest(migration, error) &&
           (!migration->target_storage || prepare_copy(migration, error));
}

/* The allowed downtime rises with each pass over the memory, up to the configured limit. */
int64_t migration_downtime_ms(const MigrationSettings *settings, int iteration)
{
    return MAX(1, settings->max_downtime_ms * CLAMP(iteration, 1, DOWNTIME_STEPS) / DOWNTIME_STEPS);
}

MigrationProgress migration_progress(Migration *migration)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    return progress_total(&migration->meter);
}

static bool get_flag(Migration *migration, const bool *flag)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    return *flag;
}

static void set_flag(Migration *migration, bool *flag, bool value)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    *flag = value;
    g_cond_signal(&migration->changed);
}

bool migration_is_sending(Migration *migration)
{
    return get_flag(migration, &migration->sending);
}

bool migration_has_touched_vm(Migration *migration)
{
    return get_flag(migration, &migration->touched_vm);
}

void migration_abort(Migration *migration)
{
    set_flag(migration, &migration->aborting, true);
}

static bool may_go_on(Migration *migration, GError **error)
{
    if (get_flag(migration, &migration->aborting))
        return error_set(error, ERROR_FAILED, "it was aborted");
    return migration->permit(migration->permit_data, error);
}

/* Also waits for as long as migration.bandwidth asks. */
static bool on_sent(void *data, int64_t bytes, GError **error)
{
    Migration *migration = data;
    ProgressMeter *meter = &migration->meter;
    int64_t limit = migration->spec.request.settings->migration.bandwidth_bytes_per_s;

    g_mutex_lock(&migration->lock);
    int64_t due_us =
        migration->sending_since_us +
        (limit > 0 ? (int64_t)((double)meter->sent_bytes / (double)limit * G_USEC_PER_SEC) : 0);
    while (!migration->aborting && g_get_monotonic_time() < due_us)
        g_cond_wait_until(&migration->changed, &migration->lock, due_us);
    progress_count(meter, meter->sent_bytes, g_get_monotonic_time());
    meter->sent_bytes += bytes;
    g_mutex_unlock(&migration->lock);
    return may_go_on(migration, error);
}

/* Sending can take hours, in which the VM may be started, stopped or changed. */
static bool send_files(Migration *migration, GError **error)
{
    g_autoptr(FileSender) sender = g_steal_pointer(&migration->sender);
    if (!sender)
        return true;

    migration->sending_since_us = g_get_monotonic_time();
    set_flag(migration, &migration->sending, true);
    bool sent = file_sender_send(sender, &(StreamWatch){on_sent, migration}, error) &&
                check_against_manifest(migration, error) &&
                file_sender_check_unchanged(sender, error);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    migration->sending = false;
    migration->meter.counted_us = 0;
    if (sent)
        migration->meter.sent_bytes = migration->meter.file_bytes;
    return sent;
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

static void decide_to_abort(Migration *migration, const char *reason)
{
    const char *name = virDomainGetName(migration->watched);
    if (!migration->abort_reason)
        log_about(LEVEL_WARNING, NULL, name, "aborting the move of %s: %s", name, reason);
    migration->abort_reason = reason;
}

static int64_t allowed_bytes(const Manifest *manifest)
{
    int64_t bytes = manifest->spare_bytes;
    STORAGE_EACH (const LocalDisk, disk, manifest->disks)
        bytes += disk->live_format ? disk->data_bytes : 0;
    return bytes;
}

/* libvirt counts holes as copied, so the real speed shows only in how the target's files grow. */
static int64_t arrived_bytes(const Migration *migration)
{
    int64_t bytes = 0;
    STORAGE_EACH (const LocalDisk, disk, migration->files->disks) {
        g_autoptr(virStorageVol) volume =
            disk->live_format ? virStorageVolLookupByPath(migration->target, disk->path) : NULL;
        virStorageVolInfo info;
        if (volume && virStorageVolGetInfo(volume, &info) == 0)
            bytes += (int64_t)MIN(info.allocation, PIB);
    }
    return bytes;
}

static void note_progress(Migration *migration, const DomainJob *job)
{
    int64_t data_bytes = job->phase == MIGRATION_MIRRORING ? arrived_bytes(migration) : -1;
    if (data_bytes > 0 && data_bytes > allowed_bytes(migration->spec.manifest))
        decide_to_abort(migration, POOL_FULL);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&migration->lock);
    if (job->progress.total_bytes > 0)
        migration->meter.job = job->progress;
    if (data_bytes >= 0)
        progress_count(&migration->meter, data_bytes, g_get_monotonic_time());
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
        note_progress(migration, &job);
        if (virConnectIsAlive(migration->target) == 0)
            decide_to_abort(migration, TARGET_LOST);

        int64_t wanted_ms = migration_downtime_ms(settings, job.progress.iteration);
        if (aborting || migration->abort_reason) {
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

static bool take_snapshots(Migration *migration, GError **error)
{
    const Manifest *manifest = migration->spec.manifest;
    if (!manifest || !manifest->set.snapshots || migration->snapshots_taken)
        return true;
    migration->snapshots_taken = true;
    return snapshots_forget(migration->domain, error) && may_go_on(migration, error);
}

static bool call_libvirt(Migration *migration, GError **error)
{
    const LocalFiles *files = migration->files;
    virDomain *domain = migration->domain;
    MigrationOptions options = migration->options;
    bool differs = files->flattened || options.sparse;
    bool both = differs && migration->spec.request.persistent;
    g_autofree char *xml =
        differs ? local_files_target_xml(files, domain, 0, options.sparse, error) : NULL;
    g_autofree char *persistent_xml =
        xml && both ? local_files_target_xml(files, domain, VIR_DOMAIN_XML_INACTIVE, NULL, error)
                    : NULL;
    if ((differs && !xml) || (both && !persistent_xml))
        return false;

    options.xml = xml;
    options.persistent_xml = persistent_xml;
    if (!may_go_on(migration, error))
        return false;
    set_flag(migration, &migration->touched_vm, true);
    return take_snapshots(migration, error) &&
           migration_call(domain, &migration->spec, &options, error);
}

static bool migrate_watched(Migration *migration, GError **error)
{
    migration->finished = false;
    GThread *watcher = g_thread_try_new("migration", watch, migration, error);
    if (!watcher)
        return false;
    bool moved = call_libvirt(migration, error);
    /* libvirt or an operator may have aborted at any moment. Reactivate before the VM writes. */
    if (!moved)
        activation_restore(migration->domain, NULL);
    set_flag(migration, &migration->finished, true);
    g_thread_join(watcher);
    if (!moved && migration->abort_reason) {
        g_clear_error(error);
        return error_set(error, ERROR_FAILED, "aborted because %s", migration->abort_reason);
    }
    return moved;
}

/*
 * Gives up what QEMU has rejected, and says whether to try again. libvirt does not tell whether
 * QEMU was built with zstd, and the agents check only that its certificates exist.
 */
static bool fall_back(Migration *migration, const GError *failure)
{
    MigrationSpec *spec = &migration->spec;
    const char *name = virDomainGetName(migration->domain);
    if (get_flag(migration, &migration->aborting) || migration->meter.job.total_bytes > 0)
        return false;

    if (migration->options.zstd && strstr(failure->message, "zstd")) {
        log_about(LEVEL_INFO, NULL, name, "moving %s without compression, because zstd failed: %s",
                  name, failure->message);
        migration->traits.has_zstd = false;
        return true;
    }
    if (!spec->qemu_tls || spec->request.settings->migration.tls != MIGRATION_TLS_AUTO ||
        migration->options.devices || !transport_uri_is_private(spec->peer_uri) ||
        !g_regex_match_simple("TLS|[Cc]ertificate|credentials", failure->message, 0, 0))
        return false;
    log_about(LEVEL_WARNING, NULL, name,
              "moving %s through libvirt's tunnel, because QEMU's TLS failed: %s", name,
              failure->message);
    spec->qemu_tls = false;
    return true;
}

static bool migrate_with_fallbacks(Migration *migration, GError **error)
{
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (migrate_watched(migration, &failure))
            return true;
        if (!fall_back(migration, failure)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!check_against_manifest(migration, error))
            return false;
    }
}

static bool migrate_live(Migration *migration, GError **error)
{
    if (!may_go_on(migration, error) || !activation_restore(migration->domain, error))
        return false;

    /* Set the downtime now, because a small VM can finish before the watcher's first poll. */
    unsigned long long original_ms;
    int64_t first_ms = migration_downtime_ms(&migration->spec.request.settings->migration, 0);
    if (virDomainMigrateGetMaxDowntime(migration->domain, &original_ms, 0) < 0 ||
        virDomainMigrateSetMaxDowntime(migration->domain, first_ms, 0) < 0)
        return virt_error(error, "cannot limit the guest's downtime");

    bool moved = migrate_with_fallbacks(migration, error);
    if (!moved)
        virDomainMigrateSetMaxDowntime(migration->domain, original_ms, 0);
    return moved;
}

bool migration_run(Migration *migration, MigrationPermit *permit, void *data, GError **error)
{
    const MigrationRequest *request = &migration->spec.request;
    migration->permit = permit;
    migration->permit_data = data;
    bool moved =
        send_files(migration, error) &&
        (request->offline ? call_libvirt(migration, error) : migrate_live(migration, error));

    if (migration->target_storage && virConnectIsAlive(migration->target) == 1)
        pools_refresh_local(migration->target_storage, request->settings, NULL);
    return moved;
}

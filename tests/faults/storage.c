/*
 * Local disks and snapshots: the fake libvirt's side of them, and the checks that no disk is lost
 * or leaked. A VM's data has a version, which rises while it runs.
 */
#include <string.h>

#include "base/strings.h"
#include "control/interface/disk_status.h"
#include "tests/faults/world.h"

#define FOLDER "/local"

static FakeFile *file_on(FakeWorld *world, int host, int vm)
{
    return &world->hosts[host].files[vm];
}

static bool answers(const FakeWorld *world, int host)
{
    return fake_host_answers(world, &world->hosts[host]);
}

static void write_file(FakeWorld *world, FakeFile *file, int64_t version)
{
    *file = (FakeFile){.exists = true, .version = version, .modified = world->seq};
}

static Manifest *make_manifest(const FakeVm *vm, bool with_snapshots)
{
    Manifest *manifest = manifest_new();

    STORAGE_EACH (const LocalDisk, disk, vm->local_disks) {
        LocalDisk copy = {g_strdup(disk->path), .data_bytes = disk->data_bytes};

        g_array_append_val(manifest->disks, copy);
    }
    if (with_snapshots)
        strings_add(&manifest->set.snapshots, "<domainsnapshot/>");
    return manifest;
}

void storage_generate(FakeWorld *world, int host, int v)
{
    FakeVm *vm = &world->vms[v];

    if (chance(world, 0.7)) {
        LocalDisk disk = {g_strconcat(FOLDER "/", vm->spec->name, NULL), .data_bytes = GIB};

        vm->local_disks = local_disk_array_new();
        g_array_append_val(vm->local_disks, disk);
        write_file(world, file_on(world, host, v), vm->version = 1);
    }
    vm->has_snapshots = world->hosts[host].domains[v].snapshots =
        vm->persistent && chance(world, 0.5);
    for (int i = 0; i < 2; i++)
        vm->manifests[i] = make_manifest(vm, i);
}

GArray *storage_report_pools(const FakeWorld *world, const FakeHost *host)
{
    GArray *pools = storage_pool_array_new();
    StoragePool pool = {g_strdup("local"), g_strdup(FOLDER), TIB, TIB, NULL};

    for (int v = 0; v < world->vm_count; v++) {
        if (host->files[v].exists && !host->files[v].unlisted)
            strings_add(&pool.volumes, fake_vm_name(world, v));
    }
    return g_array_append_val(pools, pool);
}

void storage_add_foreign_file(FakeWorld *world)
{
    int v = (int)random_between(world, 0, world->vm_count - 1);
    int h = (int)random_between(world, 0, world->host_count - 1);

    if (!world->vms[v].local_disks || file_on(world, h, v)->exists || world->vms[v].call)
        return;
    count_event(world, "foreign file made", fake_vm_name(world, v));
    write_file(world, file_on(world, h, v), VERSION_PARTIAL);
    file_on(world, h, v)->foreign = file_on(world, h, v)->unlisted = true;
}

void storage_refresh_pools(FakeWorld *world, FakeJob *job)
{
    for (int v = 0; answers(world, job->to) && v < world->vm_count; v++)
        file_on(world, job->to, v)->unlisted = false;
}

static void fail_and_answer(FakeWorld *world, FakeJob *job, const char *error)
{
    daemon_answer(world, job, (Event){.type = EVENT_INSPECTED, .error = error});
}

void storage_preflight(FakeWorld *world, FakeJob *job)
{
    const FakeVm *vm = &world->vms[job->vm];

    storage_refresh_pools(world, job);
    if (!answers(world, job->from) || !answers(world, job->to)) {
        fail_and_answer(world, job, "no answer");
    } else if (vm->local_disks && (!job->command->migrate.copy_storage ||
                                   domain_exists(&world->hosts[job->to].domains[job->vm]))) {
        fail_and_answer(world, job, "its disk may not be copied");
    } else if (file_on(world, job->to, job->vm)->exists) {
        count_event(world, "target has the file", vm->spec->name);
        fail_and_answer(world, job, "the target has the file");
    } else {
        libvirt_inspect(world, job);
        job->event.inspected.manifest =
            vm->manifests[world->hosts[job->from].domains[job->vm].snapshots];
    }
}

void storage_create_volumes(FakeWorld *world, FakeJob *job)
{
    FakeFile *file = file_on(world, job->to, job->vm);

    if (!answers(world, job->to) || file->exists) {
        fail_and_answer(world, job, "the volume cannot be made");
        return;
    }
    write_file(world, file, VERSION_EMPTY);
    if (inject_fault(world, 0.05, "volume made, with an error", fake_vm_name(world, job->vm)))
        fail_and_answer(world, job, "the connection broke");
    else
        libvirt_inspect(world, job);
}

bool storage_matches_manifest(FakeWorld *world, const FakeJob *job)
{
    const Manifest *manifest = job->command->migrate.manifest;
    const FakeFile *target = file_on(world, job->to, job->vm);

    if (world->hosts[job->from].domains[job->vm].snapshots != (manifest && manifest->set.snapshots))
        return false;
    if (!world->vms[job->vm].local_disks)
        return true;
    if (manifest && target->foreign)
        fail(world, "disk lost", "%s is copied over a foreign file", fake_vm_name(world, job->vm));
    return manifest && target->exists;
}

static void finish_stream(FakeWorld *world, FakeJob *job)
{
    FakeFile *target = file_on(world, job->to, job->vm);

    if (daemon_sent(world, job) && !job->aborted && target->exists &&
        target->version == VERSION_PARTIAL && !target->foreign)
        write_file(world, target, job->streamed_version);
    libvirt_call(world, job);
}

bool storage_stream(FakeWorld *world, FakeJob *job)
{
    if (!world->vms[job->vm].local_disks || !job->command->migrate.offline ||
        job->streamed_version != 0)
        return false;
    count_event(world, "stopped guest's disk streamed", fake_vm_name(world, job->vm));
    job->streamed_version = file_on(world, job->from, job->vm)->version;
    write_file(world, file_on(world, job->to, job->vm), VERSION_PARTIAL);
    job_then(world, job, random_between(world, 0, 30 * SECOND_MS), finish_stream);
    return true;
}

bool storage_begin_copy(FakeWorld *world, const FakeJob *job)
{
    FakeFile *target = file_on(world, job->to, job->vm);

    if (job->from == NO_INDEX)
        return true;
    if (world->hosts[job->from].domains[job->vm].snapshots)
        return false;
    if (!world->vms[job->vm].local_disks)
        return true;
    if (!job->command)
        return false;
    if (job->command->migrate.offline)
        return target->exists && target->version == file_on(world, job->from, job->vm)->version;
    if (target->foreign)
        fail(world, "disk lost", "%s is copied over a foreign file", fake_vm_name(world, job->vm));
    write_file(world, target, VERSION_PARTIAL);
    return true;
}

void storage_switch_over(FakeWorld *world, const FakeJob *job)
{
    FakeFile *target = file_on(world, job->to, job->vm);

    if (!world->vms[job->vm].local_disks)
        return;
    count_event(world, "disk copied", fake_vm_name(world, job->vm));
    if (target->exists)
        write_file(world, target, file_on(world, job->from, job->vm)->version);
}

void storage_define_snapshots(FakeWorld *world, FakeJob *job)
{
    FakeDomain *domain = &world->hosts[job->to].domains[job->vm];

    if (!answers(world, job->to) || !domain_exists(domain) || world->vms[job->vm].transfer ||
        inject_fault(world, 0.1, "snapshots refused", fake_vm_name(world, job->vm))) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    count_event(world, "snapshots defined", fake_vm_name(world, job->vm));
    domain->snapshots = true;
    daemon_result(world, job, RESULT_DONE);
}

void storage_remove_volume(FakeWorld *world, FakeJob *job)
{
    RemoveCondition condition = job->command->remove_volume.condition;
    FakeFile *file = file_on(world, job->to, job->vm);
    g_autofree char *modified = g_strdup_printf("%" G_GINT64_FORMAT, file->modified);
    Event event = {.type = EVENT_VOLUME};

    if (!answers(world, job->to)) {
        event.error = "no answer";
    } else if (!file->exists) {
        event.volume.state = VOLUME_GONE;
    } else if (domain_exists(&world->hosts[job->to].domains[job->vm])) {
        event.error = "the guest still refers to it";
    } else if (condition == REMOVE_NEVER) {
        event.volume = (VolumeStatus){VOLUME_PRESENT, (char *)g_intern_string(modified), GIB, NULL};
    } else if (condition == REMOVE_IF_EMPTY
                   ? file->version != VERSION_EMPTY
                   : g_strcmp0(modified, job->command->remove_volume.modified) != 0) {
        event.volume = (VolumeStatus){VOLUME_FOREIGN, .why = (char *)"it has changed"};
    } else {
        if (file->foreign)
            fail(world, "disk lost", "a foreign file was removed from %s", job->command->to);
        count_event(world, file->version > 0 ? "stale copy removed" : "partial copy removed",
                    fake_vm_name(world, job->vm));
        *file = (FakeFile){0};
    }
    daemon_answer(world, job, event);
}

void storage_check_intent(FakeWorld *world, const Command *command)
{
    g_autoptr(GList) records = g_hash_table_get_values(world->daemon.store);

    for (const GList *record = records; record; record = record->next) {
        const char *state = NULL, *to = NULL, *vm = NULL;

        if (g_variant_lookup(record->data, "state", "&s", &state) &&
            g_str_equal(state, "copying") && g_variant_lookup(record->data, "to", "&s", &to) &&
            g_str_equal(to, command->to) && g_variant_lookup(record->data, "vm_key", "&s", &vm) &&
            g_str_equal(vm, command->vm))
            return;
    }
    fail(world, "intent", "a volume of %s is made with no record", command->vm_name);
}

static bool holds_snapshots(const FakeWorld *world, const FakeVm *vm)
{
    g_autofree char *key = g_strconcat(RECORD_SECRET_KIND "/", vm->spec->uuid, "/snapshots", NULL);

    return g_hash_table_contains(world->daemon.store, key);
}

static void check_snapshots_exist(FakeWorld *world, int v)
{
    const FakeVm *vm = &world->vms[v];

    for (int h = 0; h < world->host_count; h++) {
        if (world->hosts[h].domains[v].snapshots)
            return;
    }
    if (!holds_snapshots(world, vm))
        fail(world, "snapshots lost", "%s has none, and none are stored", vm->spec->name);
}

void storage_check_vm(FakeWorld *world, int v)
{
    FakeVm *vm = &world->vms[v];
    bool has_newest = false;

    if (vm->has_snapshots)
        check_snapshots_exist(world, v);
    for (int h = 0; vm->local_disks && h < world->host_count; h++) {
        const FakeDomain *domain = &world->hosts[h].domains[v];
        FakeFile *file = file_on(world, h, v);

        if ((domain->defined || domain_is_live(domain)) && (!file->exists || file->version <= 0))
            fail(world, "disk lost", "%s has no whole disk on %s", vm->spec->name,
                 world->hosts[h].name);
        /* Somebody has started a definition that was left on a stale copy. */
        vm->forked |= domain->state == FAKE_RUNNING && file->version != vm->version;
        if (domain->state == FAKE_RUNNING)
            write_file(world, file, ++vm->version);
        has_newest |= file->exists && file->version == vm->version;
    }
    if (vm->local_disks && !has_newest && !vm->forked)
        fail(world, "disk lost", "the newest copy of %s's disk is gone", vm->spec->name);
}

static bool may_stay(const CopyStatus *copy)
{
    return copy->state == COPY_IN_DOUBT ||
           (copy->note && (strstr(copy->note, "not reporting") || strstr(copy->note, "refers")));
}

static int count_domains(const FakeWorld *world, int v)
{
    int count = 0;

    for (int h = 0; h < world->host_count; h++)
        count += domain_exists(&world->hosts[h].domains[v]);
    return count;
}

/* Of two stopped definitions or two running copies, placerd cannot tell which is the guest. */
static bool is_ambiguous(const FakeWorld *world, int v)
{
    return count_domains(world, v) > 1 && count_running(world, v) != 1;
}

bool storage_has_work(const FakeWorld *world)
{
    g_autoptr(DiskStatus) status = controller_disks(world->daemon.controller, daemon_now(world));

    STORAGE_EACH (const CopyStatus, copy, status->copies) {
        if (!may_stay(copy))
            return true;
    }
    for (int v = 0; v < world->vm_count; v++) {
        if (holds_snapshots(world, &world->vms[v]) && !is_ambiguous(world, v))
            return true;
    }
    return false;
}

static bool is_listed(const FakeWorld *world, const DiskStatus *status, int h, int v)
{
    STORAGE_EACH (const CopyStatus, copy, status->copies) {
        if (g_str_equal(copy->vm, fake_vm_name(world, v)) &&
            g_str_equal(copy->host, world->hosts[h].name))
            return true;
    }
    return false;
}

static void check_settled_vm(FakeWorld *world, const DiskStatus *status, int v)
{
    const FakeVm *vm = &world->vms[v];
    int unlisted = 0;

    for (int h = 0; h < world->host_count; h++) {
        const FakeDomain *domain = &world->hosts[h].domains[v];
        const FakeFile *file = file_on(world, h, v);

        unlisted += file->exists && !file->foreign && !is_listed(world, status, h, v);
        if (vm->has_snapshots && domain_is_live(domain) && !domain->snapshots && !vm->tampered)
            fail(world, "snapshots lost", "%s has none on %s", vm->spec->name,
                 world->hosts[h].name);
    }
    if (unlisted > 1 && !vm->forked)
        fail(world, "disk leaked", "%s has %d copies that are not listed", vm->spec->name,
             unlisted);
}

guint storage_check_settled(FakeWorld *world)
{
    g_autoptr(DiskStatus) status = controller_disks(world->daemon.controller, daemon_now(world));
    guint in_doubt = 0, held = 0;

    for (int v = 0; v < world->vm_count; v++) {
        check_settled_vm(world, status, v);
        held += holds_snapshots(world, &world->vms[v]);
    }
    STORAGE_EACH (const CopyStatus, copy, status->copies)
        in_doubt += copy->state == COPY_IN_DOUBT;
    if (in_doubt > 0)
        count_event(world, "copy left in doubt", NULL);
    return in_doubt + held;
}

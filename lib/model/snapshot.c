#include "model/snapshot.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define SAMPLES_PER_BLOCK 8192

void turnover_clear(Turnover *turnover)
{
    g_clear_pointer(&turnover->template_name, g_free);
}

Snapshot *snapshot_new(Settings *settings, int hosts_allocated, int vms_allocated)
{
    Snapshot *snapshot = g_atomic_rc_box_new0(Snapshot);

    snapshot->settings = settings_ref(settings);
    snapshot->rules = rule_array_new();
    snapshot->hosts = g_new(Host, hosts_allocated);
    snapshot->hosts_allocated = hosts_allocated;
    snapshot->vms = g_new(Vm, vms_allocated);
    snapshot->vms_allocated = vms_allocated;
    snapshot->last_target = NO_HOST;
    snapshot->turnover = g_array_new(FALSE, TRUE, sizeof(Turnover));
    g_array_set_clear_func(snapshot->turnover, (GDestroyNotify)turnover_clear);
    snapshot->since_pass.elapsed_ms = INT64_MAX;
    return snapshot;
}

Snapshot *snapshot_copy(const Snapshot *snapshot)
{
    Snapshot *copy = g_atomic_rc_box_new(Snapshot);

    *copy = *snapshot;
    copy->sample_blocks = NULL;
    copy->samples_left = 0;
    copy->settings = settings_ref(snapshot->settings);
    copy->rules = rule_array_copy(snapshot->rules);
    copy->hosts = g_new(Host, snapshot->hosts_allocated);
    for (int i = 0; i < snapshot->host_count; i++)
        copy->hosts[i] = host_copy(&snapshot->hosts[i]);
    copy->vms = g_new(Vm, snapshot->vms_allocated);
    for (int i = 0; i < snapshot->vm_count; i++)
        copy->vms[i] = vm_copy(&snapshot->vms[i]);
    copy->turnover = g_array_copy(snapshot->turnover);
    g_array_set_clear_func(copy->turnover, (GDestroyNotify)turnover_clear);
    for (guint i = 0; i < copy->turnover->len; i++) {
        Turnover *turnover = &g_array_index(copy->turnover, Turnover, i);

        turnover->template_name = g_strdup(turnover->template_name);
    }
    return copy;
}

Snapshot *snapshot_ref(Snapshot *snapshot)
{
    return g_atomic_rc_box_acquire(snapshot);
}

static void clear_snapshot(void *data)
{
    Snapshot *snapshot = data;

    settings_unref(snapshot->settings);
    g_ptr_array_unref(snapshot->rules);
    for (int i = 0; i < snapshot->host_count; i++)
        host_clear(&snapshot->hosts[i]);
    g_free(snapshot->hosts);
    for (int i = 0; i < snapshot->vm_count; i++) {
        if (snapshot->sample_blocks)
            snapshot->vms[i].samples = NULL;
        vm_clear(&snapshot->vms[i]);
    }
    g_slist_free_full(snapshot->sample_blocks, g_free);
    g_free(snapshot->vms);
    g_array_unref(snapshot->turnover);
}

void snapshot_unref(Snapshot *snapshot)
{
    if (snapshot)
        g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}

Host *snapshot_add_host(Snapshot *snapshot, Host host)
{
    if (snapshot->host_count == snapshot->hosts_allocated) {
        snapshot->hosts_allocated = 2 * snapshot->hosts_allocated + 1;
        snapshot->hosts = g_renew(Host, snapshot->hosts, snapshot->hosts_allocated);
    }
    snapshot->hosts[snapshot->host_count] = host;
    return &snapshot->hosts[snapshot->host_count++];
}

Vm *snapshot_add_vm(Snapshot *snapshot, Vm vm)
{
    if (snapshot->vm_count == snapshot->vms_allocated) {
        snapshot->vms_allocated = 2 * snapshot->vms_allocated + 1;
        snapshot->vms = g_renew(Vm, snapshot->vms, snapshot->vms_allocated);
    }
    snapshot->vms[snapshot->vm_count] = vm;
    return &snapshot->vms[snapshot->vm_count++];
}

double *snapshot_lend_samples(Snapshot *snapshot, int count)
{
    if (snapshot->samples_left < count) {
        snapshot->samples_left = MAX(count, SAMPLES_PER_BLOCK);
        snapshot->sample_blocks =
            g_slist_prepend(snapshot->sample_blocks, g_new(double, snapshot->samples_left));
    }
    snapshot->samples_left -= count;
    return (double *)snapshot->sample_blocks->data + snapshot->samples_left;
}

int snapshot_find_host(const Snapshot *snapshot, const char *name, GError **error)
{
    for (int i = 0; i < snapshot->host_count; i++)
        if (strcmp(snapshot->hosts[i].spec->name, name) == 0)
            return i;
    if (!error)
        return NO_HOST;

    g_autofree const char **names = g_new(const char *, snapshot->host_count);
    for (int i = 0; i < snapshot->host_count; i++)
        names[i] = snapshot->hosts[i].spec->name;
    text_unknown(error, "host", name, names, (size_t)snapshot->host_count);
    return NO_HOST;
}

static int unknown_vm(const Snapshot *snapshot, const char *name, GError **error)
{
    if (!error)
        return NO_VM;

    g_autofree const char **names = g_new(const char *, snapshot->vm_count);
    for (int i = 0; i < snapshot->vm_count; i++)
        names[i] = snapshot->vms[i].spec->name;
    text_unknown(error, "VM", name, names, (size_t)snapshot->vm_count);
    return NO_VM;
}

static int ambiguous_vm(const VmSpec *first, const VmSpec *second, GError **error)
{
    g_autofree char *name = text_printable(first->name);

    error_set(error, ERROR_INVALID, "more than one VM is named \"%s\"; give its UUID: %s or %s",
              name, first->uuid ? first->uuid : "none", second->uuid ? second->uuid : "none");
    return NO_VM;
}

int snapshot_find_vm(const Snapshot *snapshot, const char *name, GError **error)
{
    int found = NO_VM;

    for (int i = 0; i < snapshot->vm_count; i++) {
        const VmSpec *spec = snapshot->vms[i].spec;

        if (spec->uuid && g_ascii_strcasecmp(spec->uuid, name) == 0)
            return i;
        if (strcmp(spec->name, name) != 0)
            continue;
        if (found != NO_VM)
            return ambiguous_vm(snapshot->vms[found].spec, spec, error);
        found = i;
    }
    return found != NO_VM ? found : unknown_vm(snapshot, name, error);
}

void snapshot_fail_host(Snapshot *snapshot, int host)
{
    snapshot->hosts[host].state = HOST_UNKNOWN;
    snapshot->hosts[host].booting = false;
    for (int i = 0; i < snapshot->vm_count; i++) {
        Vm *vm = &snapshot->vms[i];

        /* A live migration fails if either end does, and the VM stays on its source. */
        if (vm->host == host || vm->migrating_to == host)
            vm->migrating_to = NO_HOST;
        if (vm->host == host && vm->state != VM_STOPPED) {
            vm->host = NO_HOST;
            vm->state = VM_RUNNING;
            vm->cooldown_ms = 0;
        }
    }
}

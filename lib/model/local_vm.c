#include "model/local_vm.h"

bool snapshot_allows_copies_from(const Snapshot *snapshot, int host)
{
    CopyStorage allowed = snapshot->settings->migration.copy_storage;
    const Host *source = host == NO_HOST ? NULL : &snapshot->hosts[host];

    if (source && source->state == HOST_MAINTENANCE)
        return source->drain_copies || allowed != COPY_STORAGE_NEVER;
    return source && allowed == COPY_STORAGE_ALWAYS;
}

char *vm_storage_blocker(const Settings *settings, const Vm *vm)
{
    const LocalDisk *disk = local_disks_find_problem(vm->local_disks);

    if (disk)
        return g_strdup_printf(
            "has a disk outside shared_storage (%s), which cannot be copied: it %s", disk->path,
            disk->problem);

    char *blocker = settings_storage_blocker(settings, &vm->spec->needs);

    if (blocker || storage_array_length(vm->local_disks) == 0)
        return blocker;
    return g_strdup_printf("has a disk outside shared_storage (%s)",
                           g_array_index(vm->local_disks, LocalDisk, 0).path);
}

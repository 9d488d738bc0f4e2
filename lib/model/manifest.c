#include "model/manifest.h"

Manifest *manifest_new(void)
{
    Manifest *manifest = g_atomic_rc_box_new0(Manifest);

    manifest->disks = local_disk_array_new();
    return manifest;
}

Manifest *manifest_ref(Manifest *manifest)
{
    return g_atomic_rc_box_acquire(manifest);
}

static void clear_manifest(void *data)
{
    Manifest *manifest = data;

    g_array_unref(manifest->disks);
    g_strfreev(manifest->present);
    snapshot_set_clear(&manifest->set);
}

void manifest_unref(Manifest *manifest)
{
    if (manifest)
        g_atomic_rc_box_release_full(manifest, clear_manifest);
}

SnapshotSet snapshot_set_copy(const SnapshotSet *set)
{
    return (SnapshotSet){g_strdupv(set->snapshots), g_strdup(set->current_snapshot),
                         g_strdupv(set->checkpoints)};
}

void snapshot_set_clear(SnapshotSet *set)
{
    g_strfreev(set->snapshots);
    g_free(set->current_snapshot);
    g_strfreev(set->checkpoints);
    *set = (SnapshotSet){0};
}

void volume_status_clear(VolumeStatus *status)
{
    g_clear_pointer(&status->modified, g_free);
    g_clear_pointer(&status->why, g_free);
}

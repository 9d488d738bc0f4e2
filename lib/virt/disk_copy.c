#include "virt/disk_copy.h"

#include "base/units.h"

/* A file that is sent, or compared if the target has it already. */
typedef struct {
    const char *path;
    bool present;
    virStorageVol *from;
    virStorageVol *to;
    VolumeInfo before; /* of `from` */
} SentFile;

struct DiskCopy {
    Folders *source;
    Folders *target;
    GArray *files; /* of SentFile */
};

static void clear_file(void *data)
{
    SentFile *file = data;
    g_clear_pointer(&file->from, virStorageVolFree);
    g_clear_pointer(&file->to, virStorageVolFree);
    volume_info_clear(&file->before);
}

void disk_copy_close(DiskCopy *copy)
{
    g_array_unref(copy->files);
    folders_free(copy->source);
    folders_free(copy->target);
    g_free(copy);
}

/* libvirt would overwrite any file of the right size, and fill a missing one with zeros first. */
static bool check_volume(DiskCopy *copy, const LocalDisk *disk, GError **error)
{
    g_autoptr(virStorageVol) volume = volume_get(copy->target, disk->path, "target", error);
    g_auto(VolumeInfo) info = {0};
    bool empty = false;
    if (!volume || !volume_read(volume, &info, error) ||
        !volume_is_empty(volume, &info, &empty, error))
        return false;
    return (empty && info.is_qcow2 == (g_strcmp0(disk->live_format, "qcow2") == 0) &&
            info.virtual_bytes == (disk->live_format ? disk->size_bytes : 0)) ||
           error_set(error, ERROR_REFUSED,
                     "%s on the target is no longer the empty volume that placerd made",
                     disk->path);
}

static bool add_file(DiskCopy *copy, const char *path, bool present, GError **error)
{
    g_array_append_val(copy->files, ((SentFile){.path = path, .present = present}));
    SentFile *file = &g_array_index(copy->files, SentFile, copy->files->len - 1);
    return (file->from = volume_get(copy->source, path, "source", error)) &&
           (file->to = volume_get(copy->target, path, "target", error)) &&
           volume_read(file->from, &file->before, error);
}

DiskCopy *disk_copy_open(virConnect *source, virConnect *target, const Manifest *manifest,
                         bool offline, GError **error)
{
    g_autoptr(DiskCopy) copy = g_new(DiskCopy, 1);
    *copy = (DiskCopy){folders_new(source), folders_new(target),
                       g_array_new(false, false, sizeof(SentFile))};
    g_array_set_clear_func(copy->files, clear_file);

    for (char **path = manifest->present; path && *path; path++) {
        if (!add_file(copy, *path, true, error))
            return NULL;
    }
    STORAGE_EACH (const LocalDisk, disk, manifest->disks) {
        if (disk_copy_needs_volume(disk, offline) &&
            (!check_volume(copy, disk, error) ||
             (!disk->live_format && !add_file(copy, disk->path, false, error))))
            return NULL;
    }
    return g_steal_pointer(&copy);
}

int64_t disk_copy_bytes(const DiskCopy *copy)
{
    int64_t bytes = 0;
    STORAGE_EACH (const SentFile, file, copy->files)
        bytes = MIN(bytes + MIN(file->before.data_bytes, file->before.file_bytes), PIB);
    return bytes;
}

static bool send_file(const SentFile *file, const StreamWatch *watch, GError **error)
{
    int64_t length = file->before.file_bytes;
    g_auto(VolumeInfo) arrived = {0};
    bool same = true;
    if (!(file->present ? volume_compare(file->from, file->to, length, watch, &same, error)
                        : volume_copy(file->from, file->to, length, watch, error)) ||
        !volume_read(file->to, &arrived, error))
        return false;
    if (same && arrived.file_bytes == length)
        return true;
    if (file->present)
        return error_set(error, ERROR_REFUSED,
                         "the target already has a file %s, with other contents", file->path);
    return error_set(error, ERROR_FAILED, "only %s of the %s of %s arrived on the target",
                     units_size(arrived.file_bytes).text, units_size(length).text, file->path);
}

static bool check_unchanged(const SentFile *file, GError **error)
{
    g_auto(VolumeInfo) now = {0};
    return volume_read(file->from, &now, error) &&
           ((now.file_bytes == file->before.file_bytes &&
             g_strcmp0(now.modified, file->before.modified) == 0) ||
            error_set(error, ERROR_REFUSED, "%s changed while it was copied", file->path));
}

bool disk_copy_send(DiskCopy *copy, const StreamWatch *watch, GError **error)
{
    STORAGE_EACH (const SentFile, file, copy->files) {
        if (!send_file(file, watch, error))
            return false;
    }
    return true;
}

bool disk_copy_check_unchanged(const DiskCopy *copy, GError **error)
{
    STORAGE_EACH (const SentFile, file, copy->files) {
        if (!check_unchanged(file, error))
            return false;
    }
    return true;
}

#include "virt/file_sender.h"

#include "base/units.h"

/* A file that is sent, or compared if the target has it already. */
typedef struct {
    const char *path;
    bool present;
    virStorageVol *from;
    virStorageVol *to;
    VolumeInfo before; /* of `from` */
} SentFile;

struct FileSender {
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

void file_sender_close(FileSender *sender)
{
    g_array_unref(sender->files);
    folders_free(sender->source);
    folders_free(sender->target);
    g_free(sender);
}

/* libvirt would overwrite any file of the right size, and fill a missing one with zeros first. */
static bool check_volume(FileSender *sender, const LocalDisk *disk, GError **error)
{
    g_autoptr(virStorageVol) volume = volume_get(sender->target, disk->path, "target", error);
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

static bool add_file(FileSender *sender, const char *path, bool present, GError **error)
{
    g_array_append_val(sender->files, ((SentFile){.path = path, .present = present}));
    SentFile *file = &g_array_index(sender->files, SentFile, sender->files->len - 1);
    return (file->from = volume_get(sender->source, path, "source", error)) &&
           (file->to = volume_get(sender->target, path, "target", error)) &&
           volume_read(file->from, &file->before, error);
}

FileSender *file_sender_open(virConnect *source, virConnect *target, const Manifest *manifest,
                             bool offline, GError **error)
{
    g_autoptr(FileSender) sender = g_new(FileSender, 1);
    *sender = (FileSender){folders_new(source, REFRESH_ALWAYS), folders_new(target, REFRESH_ALWAYS),
                           g_array_new(false, false, sizeof(SentFile))};
    g_array_set_clear_func(sender->files, clear_file);

    for (char **path = manifest->present; path && *path; path++) {
        if (!add_file(sender, *path, true, error))
            return NULL;
    }
    STORAGE_EACH (const LocalDisk, disk, manifest->disks) {
        if (file_sender_needs_volume(disk, offline) &&
            (!check_volume(sender, disk, error) ||
             (!disk->live_format && !add_file(sender, disk->path, false, error))))
            return NULL;
    }
    return g_steal_pointer(&sender);
}

int64_t file_sender_bytes(const FileSender *sender)
{
    int64_t bytes = 0;
    STORAGE_EACH (const SentFile, file, sender->files)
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

bool file_sender_send(FileSender *sender, const StreamWatch *watch, GError **error)
{
    STORAGE_EACH (const SentFile, file, sender->files) {
        if (!send_file(file, watch, error))
            return false;
    }
    return true;
}

bool file_sender_check_unchanged(const FileSender *sender, GError **error)
{
    STORAGE_EACH (const SentFile, file, sender->files) {
        if (!check_unchanged(file, error))
            return false;
    }
    return true;
}

#include "daemon/runner/storage_jobs.h"

#include "virt/copy_check.h"
#include "virt/domain.h"
#include "virt/file_sender.h"
#include "virt/snapshots.h"
#include "virt/volume_users.h"

/* Another move may have passed its own checks since this one did. */
static bool check_room(virConnect *host, Folders *folders, const Command *command, GError **error)
{
    const GArray *disks = command->migrate.manifest->disks;
    STORAGE_EACH (const LocalDisk, disk, disks) {
        g_autofree char *folder = g_path_get_dirname(disk->path);
        if (!folders_open(folders, folder, error))
            return false;
    }
    g_autoptr(GArray) pools = pools_read_local(host, command->migrate.settings, error);
    return pools && copy_check_room(pools, disks, command->migrate.incoming, error);
}

bool storage_job_create_volumes(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    const Command *command = context->command;
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_WRITE, error);
    if (!host)
        return false;

    g_autoptr(Folders) folders = folders_new(host, REFRESH_ALWAYS);
    if (!check_room(host, folders, command, error))
        return false;
    STORAGE_EACH (const LocalDisk, disk, command->migrate.manifest->disks) {
        if (file_sender_needs_volume(disk, command->migrate.offline) &&
            (!job_commit(job, error) || !volume_create(folders, disk, error)))
            return false;
    }
    return true;
}

/* Sets `why` if the file does not meet the command's condition. */
static bool test_condition(const Command *command, virStorageVol *volume, const VolumeInfo *info,
                           char **why, GError **error)
{
    RemoveCondition condition = command->remove_volume.condition;
    bool empty = true;
    if (condition == REMOVE_IF_EMPTY && !volume_is_empty(volume, info, &empty, error))
        return false;
    if (info->is_special)
        *why = g_strdup("it is not a regular file");
    else if (!empty)
        *why = g_strdup("it holds data that placerd did not write");
    else if (condition == REMOVE_IF_UNCHANGED &&
             (!info->modified || g_strcmp0(info->modified, command->remove_volume.modified) != 0))
        *why = g_strdup("it has been written to since the move");
    return true;
}

/* Sets `why` if anything else uses the file. */
static bool find_user(const Command *command, const VolumeQuery *query, char **why, GError **error)
{
    VolumeUser user = {0};
    bool searched = volume_find_user(query, &user, error);
    g_autofree char *name = user.name;
    if (searched && user.is_own)
        return error_set(error, ERROR_REFUSED, "%s still refers to it on %s", name, command->to);
    if (searched && name)
        *why = g_strdup_printf("%s uses it", name);
    return searched;
}

/* The search knows another name of the file only by its times, so they must have stood still. */
static bool check_at_rest(virStorageVol *volume, const VolumeInfo *before, GError **error)
{
    g_auto(VolumeInfo) now = {0};
    return volume_read(volume, &now, error) &&
           (g_strcmp0(now.changed, before->changed) == 0 ||
            error_set(error, ERROR_REFUSED, "something is writing to it"));
}

bool storage_job_remove_volume(Job *job, void *data, GError **error)
{
    CommandContext *context = data;
    const Command *command = context->command;
    const char *path = command->remove_volume.path;
    VolumeStatus *status = &context->volume;
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_WRITE, error);
    g_autoptr(Folders) folders = host ? folders_new(host, REFRESH_ALWAYS) : NULL;
    g_autoptr(virStorageVol) volume = NULL;
    g_auto(VolumeInfo) info = {0};

    status->state = VOLUME_GONE;
    if (!host || !folders_find(folders, path, &volume, error))
        return false;
    if (!volume)
        return true;

    VolumeQuery query = {host, folders, context->config->control->settings,
                         path, &info,   command->vm};
    if (!volume_read(volume, &info, error) || !find_user(command, &query, &status->why, error) ||
        (!status->why && !test_condition(command, volume, &info, &status->why, error)))
        return false;
    if (status->why) {
        status->state = VOLUME_FOREIGN;
        return true;
    }
    if (command->remove_volume.condition == REMOVE_NEVER) {
        *status = (VolumeStatus){VOLUME_PRESENT, .modified = g_strdup(info.modified),
                                 .data_bytes = info.data_bytes};
        return true;
    }
    return check_at_rest(volume, &info, error) && job_commit(job, error) &&
           (virStorageVolDelete(volume, 0) == 0 || virt_error(error, "cannot remove it"));
}

bool storage_job_refresh_pools(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    const CommandContext *context = data;
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_WRITE, error);
    return host && pools_refresh_local(host, context->config->control->settings, error);
}

bool storage_job_define_snapshots(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_WRITE, error);
    g_autoptr(virDomain) domain = host ? domain_get(host, context->command->vm, error) : NULL;
    return domain && job_commit(job, error) &&
           snapshots_define(domain, &context->command->define_snapshots, error);
}

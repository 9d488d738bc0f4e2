/* The rig's answers to commands about local disks and snapshots. */
#include "base/strings.h"
#include "tests/unit/control_rig.h"

static char *file_name(const char *host, const char *path)
{
    return g_strconcat(host, ":", path, NULL);
}

static const char *list_contents(Rig *rig, const Command *command, Manifest *manifest)
{
    STORAGE_EACH (const LocalDisk, disk, rig_vm(rig, command->vm_name)->local_disks) {
        g_autofree char *name = file_name(command->to, disk->path);

        if (strings_contain(rig->files, name))
            return "the target has that file";

        LocalDisk copy = {g_strdup(disk->path), disk->kind, .data_bytes = disk->data_bytes};

        g_array_append_val(manifest->disks, copy);
    }
    if (g_strcmp0(rig->snapshots_on, command->from) == 0)
        strings_add(&manifest->set.snapshots, "<domainsnapshot passwd='hunter2'/>");
    return NULL;
}

static void create_volumes(Rig *rig, const Command *command)
{
    STORAGE_EACH (const LocalDisk, disk, command->migrate.manifest->disks) {
        g_autofree char *name = file_name(command->to, disk->path);

        strings_add(&rig->files, name);
    }
}

static VolumeStatus remove_volume(Rig *rig, const Command *command)
{
    g_autofree char *name = file_name(command->to, command->remove_volume.path);

    if (command->remove_volume.condition == REMOVE_NEVER)
        return (VolumeStatus){VOLUME_PRESENT, (char *)"then", GIB, NULL};
    g_string_append_printf(rig->trace, "%ds remove %s\n", (int)(rig->now.ms / SECOND_MS), name);
    strings_remove(&rig->files, name);
    return (VolumeStatus){.state = VOLUME_GONE};
}

bool rig_answer_storage(Rig *rig, const Command *command, Event *event, Manifest **manifest)
{
    switch (command->type) {
    case COMMAND_PREFLIGHT:
        *manifest = manifest_new();
        *event = (Event){.type = EVENT_INSPECTED, .inspected.manifest = *manifest};
        event->error = list_contents(rig, command, *manifest);
        return true;
    case COMMAND_CREATE_VOLUMES:
        create_volumes(rig, command);
        event->type = EVENT_INSPECTED;
        return true;
    case COMMAND_REMOVE_VOLUME:
        *event = (Event){.type = EVENT_VOLUME, .volume = remove_volume(rig, command)};
        return true;
    case COMMAND_DEFINE_SNAPSHOTS:
        event->error = rig->define_error;
        event->result = rig->define_error ? RESULT_FAILED : RESULT_DONE;
        if (!rig->define_error)
            rig->snapshots_on = g_intern_string(command->to);
        return true;
    default:
        return command->type == COMMAND_REFRESH_POOLS;
    }
}

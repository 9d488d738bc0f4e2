#include "virt/file_systems.h"

#include "base/strings.h"

#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* The file systems that libvirt counts as shared, by the f_type that statfs() gives. */
static const uint32_t shared_types[] = {
    0x00006969, /* NFS */
    0x01161970, /* GFS2 */
    0x7461636f, /* OCFS2 */
    0x6b414653, /* AFS */
    0x0000517b, /* SMB */
    0xff534d42, /* CIFS */
    0x00c36400, /* CephFS */
    0x47504653, /* GPFS */
    0x61636673, /* ACFS */
};

/* All FUSE file systems have one f_type, so these go by their type in the table of mounts. */
static bool is_on_shared_fuse(const char *mounts, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    FILE *table = real ? setmntent(mounts, "re") : NULL;
    if (!table)
        return false;

    g_autofree char *inside = g_build_filename(real, "/", NULL);
    struct mntent entry;
    char line[2 * PATH_MAX];
    size_t longest = 0;
    bool shared = false;
    while (getmntent_r(table, &entry, line, sizeof line)) {
        g_autofree char *point = g_build_filename(entry.mnt_dir, "/", NULL);
        if (!g_str_has_prefix(inside, point) || strlen(point) < longest)
            continue;
        longest = strlen(point);
        shared = g_str_equal(entry.mnt_type, "fuse.glusterfs") ||
                 g_str_equal(entry.mnt_type, "fuse.quobyte");
    }
    endmntent(table);
    return shared;
}

/* The agent may not be allowed into the disk's folder, so this tries the folders above it too. */
static bool is_on_shared_file_system(const char *mounts, const char *disk)
{
    g_autofree char *path = g_strdup(disk);
    struct statfs system;
    while (statfs(path, &system) < 0) {
        if (g_str_equal(path, "/"))
            return false;
        g_autofree char *folder = g_path_get_dirname(path);
        replace_text(&path, folder);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shared_types); i++) {
        if ((uint32_t)system.f_type == shared_types[i])
            return true;
    }
    return is_on_shared_fuse(mounts, path);
}

static bool is_writable_file(const VmSpec *spec, const char *path)
{
    struct stat status;
    return (strings_contain(spec->exclusive_disks, path) ||
            strings_contain(spec->shareable_disks, path)) &&
           (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

void file_systems_add_blocker(const char *mounts, const Settings *settings, VmSpec *spec)
{
    for (char **path = spec->needs.disks; path && *path; path++) {
        if (!settings_storage_root(settings, *path) || !is_writable_file(spec, *path) ||
            is_on_shared_file_system(mounts, *path))
            continue;
        g_autofree char *blocker = g_strdup_printf(
            "has a writable disk on a file system that libvirt calls unsafe to migrate (%s)",
            *path);
        strings_add(&spec->needs.likely_blockers, blocker);
        return;
    }
}

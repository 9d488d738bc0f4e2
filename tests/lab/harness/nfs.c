/*
 * libvirt refuses to migrate a guest that writes to a file on a local file system. Preloaded into a
 * program, this makes statfs() say that whatever is under $LAB_NFS is on NFS.
 */
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

static int statfs_with_nfs(const char *path, struct statfs *system)
{
    const char *shared = getenv("LAB_NFS");
    int result = (int)syscall(SYS_statfs, path, system);

    if (result == 0 && shared && strncmp(path, shared, strlen(shared)) == 0)
        system->f_type = NFS_SUPER_MAGIC;
    return result;
}

int statfs(const char *, struct statfs *) __attribute__((alias("statfs_with_nfs")));
int statfs64(const char *, struct statfs64 *) __attribute__((alias("statfs")));

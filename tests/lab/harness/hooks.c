/*
 * Even an unprivileged libvirtd looks for hooks only in /etc/libvirt/hooks. Preloaded into it, this
 * gives it the folder $LAB_HOOKS in place of that one.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOOKS "/etc/libvirt/hooks"

static const char *redirect(const char *path, char buffer[PATH_MAX])
{
    const char *folder = getenv("LAB_HOOKS");

    if (!folder || strncmp(path, HOOKS, strlen(HOOKS)) != 0)
        return path;
    snprintf(buffer, PATH_MAX, "%s%s", folder, path + strlen(HOOKS));
    return buffer;
}

static int access_in_lab(const char *path, int mode)
{
    return faccessat(AT_FDCWD, redirect(path, (char[PATH_MAX]){0}), mode, 0);
}

static int stat_in_lab(const char *path, struct stat64 *status)
{
    return fstatat64(AT_FDCWD, redirect(path, (char[PATH_MAX]){0}), status, 0);
}

static DIR *opendir_in_lab(const char *path)
{
    int fd = open(redirect(path, (char[PATH_MAX]){0}), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 ? NULL : fdopendir(fd);
}

static int execve_in_lab(const char *path, char *const *argv, char *const *environment)
{
    return (int)syscall(SYS_execve, redirect(path, (char[PATH_MAX]){0}), argv, environment);
}

int access(const char *, int) __attribute__((alias("access_in_lab")));
int stat64(const char *, struct stat64 *) __attribute__((alias("stat_in_lab")));
DIR *opendir(const char *) __attribute__((alias("opendir_in_lab")));
int execve(const char *, char *const *, char *const *) __attribute__((alias("execve_in_lab")));

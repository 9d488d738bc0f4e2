/*
 * The lab's hosts share one kernel. Preloaded into a program, this gives it the boot id in the file
 * $LAB_BOOT_ID in place of the kernel's. Unlike a mount namespace, it needs no privileges.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static int open_with_boot_id(const char *path, int flags, ...)
{
    const char *replacement = getenv("LAB_BOOT_ID");
    va_list arguments;

    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (replacement && strcmp(path, "/proc/sys/kernel/random/boot_id") == 0)
        path = replacement;
    return openat64(AT_FDCWD, path, flags, mode);
}

int open64(const char *, int, ...) __attribute__((alias("open_with_boot_id")));

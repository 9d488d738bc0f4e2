/*
 * Linked into the sanitized programs, to hide two leaks inside libvirt 9.0's client. A suppression
 * would need the slow unwinder, as GLib has no frame pointers. Only libvirt calls these functions.
 */
#include <dlfcn.h>
#include <libvirt/virterror.h>

/* Their header comes with the compiler, and clang-tidy may lack it. */
void __lsan_disable(void);
void __lsan_enable(void);
void __lsan_ignore_object(const void *inside);

/* Private to libvirt. */
int virCondInit(void *condition);

/* libvirt loses an error when both ends of a connection close at once. */
virErrorPtr virSaveLastError(void)
{
    virErrorPtr (*original)(void) = dlsym(RTLD_NEXT, "virSaveLastError");

    __lsan_disable();
    virErrorPtr error = original();
    __lsan_enable();
    return error;
}

/*
 * libvirt loses a keepalive message that is still queued when its connection closes, as after
 * either end was frozen. The entry in the queue holds a condition variable, and no object of ours.
 */
int virCondInit(void *condition)
{
    int (*original)(void *) = dlsym(RTLD_NEXT, "virCondInit");

    __lsan_ignore_object(condition);
    return original(condition);
}

/*
 * Linked into the sanitized programs. libvirt 9.0 loses an error when both ends of a connection
 * close at once. A suppression would need the slow unwinder, as GLib has no frame pointers.
 */
#include <dlfcn.h>
#include <libvirt/virterror.h>

/* Their header comes with the compiler, and clang-tidy may lack it. */
void __lsan_disable(void);
void __lsan_enable(void);

/* Only libvirt calls this. */
virErrorPtr virSaveLastError(void)
{
    virErrorPtr (*original)(void) = dlsym(RTLD_NEXT, "virSaveLastError");

    __lsan_disable();
    virErrorPtr error = original();
    __lsan_enable();
    return error;
}

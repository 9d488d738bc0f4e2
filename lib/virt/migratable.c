#include "virt/migratable.h"

#include <string.h>

/* No socket can exist under /dev/null. Its name tells a reader of libvirtd's log who asked. */
#define SOCKET_NAME "placerd-migration-check"
#define NOWHERE "qemu+unix:///system?socket=/dev/null/" SOCKET_NAME

bool migratable_check(virDomain *domain, GError **error)
{
    unsigned flags = VIR_MIGRATE_PEER2PEER | VIR_MIGRATE_LIVE | VIR_MIGRATE_ABORT_ON_ERROR;
    virDomainMigrateToURI3(domain, NOWHERE, NULL, 0, flags);

    const char *message = virGetLastErrorMessage();
    switch (virGetLastErrorCode()) {
    case VIR_ERR_OPERATION_INVALID:
    case VIR_ERR_OPERATION_UNSUPPORTED:
    case VIR_ERR_NO_SUPPORT:
    case VIR_ERR_MIGRATE_UNSAFE:
        return error_set(error, ERROR_REFUSED, "libvirt: %s", message);
    default:
        return strstr(message, SOCKET_NAME) || virt_error(error, "cannot ask libvirt");
    }
}

#include "virt/migratable.h"

#include <string.h>

/* No socket can exist under /dev/null. Its name tells a reader of libvirtd's log who asked. */
#define SOCKET_NAME "placerd-migration-check"
#define NOWHERE "qemu+unix:///system?socket=/dev/null/" SOCKET_NAME

static bool interpret_error(GError **error)
{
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

bool migratable_check(virDomain *domain, GStrv copied_disks, GError **error)
{
    virTypedParameter *list = NULL;
    int count = 0, capacity = 0;
    if (copied_disks)
        virTypedParamsAddStringList(&list, &count, &capacity, VIR_MIGRATE_PARAM_MIGRATE_DISKS,
                                    (const char **)copied_disks);

    unsigned flags = VIR_MIGRATE_PEER2PEER | VIR_MIGRATE_LIVE | VIR_MIGRATE_ABORT_ON_ERROR;
    virDomainMigrateToURI3(domain, NOWHERE, list, count,
                           flags | (copied_disks ? VIR_MIGRATE_NON_SHARED_DISK : 0));
    bool migratable = interpret_error(error);
    virTypedParamsFree(list, count);
    return migratable;
}

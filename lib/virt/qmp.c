#include "virt/qmp.h"

#include <libvirt/libvirt-qemu.h>

json_t *qmp_run(virDomain *domain, const char *command)
{
    g_autofree char *request = g_strdup_printf("{\"execute\": \"%s\"}", command);
    g_autofree char *text = NULL;

    if (virDomainQemuMonitorCommand(domain, request, &text, 0) < 0)
        return NULL;

    json_t *reply = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    json_t *result = json_incref(json_object_get(reply, "return"));
    json_decref(reply);
    return result;
}

unsigned long qmp_version(virDomain *domain)
{
    json_t *result = qmp_run(domain, "query-version");
    double major = 0, minor = 0, micro = 0;

    json_unpack(result, "{s:{s:F, s:F, s:F}}", "qemu", "major", &major, "minor", &minor, "micro",
                &micro);
    json_decref(result);
    return (unsigned long)((major * 1000 + minor) * 1000 + micro);
}

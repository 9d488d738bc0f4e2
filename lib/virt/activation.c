#include "virt/activation.h"

#include "base/log.h"
#include "virt/qmp.h"

/* A device's edge to its disk is called "root", and has no permissions while inactive. */
bool activation_is_active(virDomain *domain)
{
    json_t *graph = qmp_run(domain, "x-debug-query-block-graph");
    json_t *edges = json_object_get(graph, "edges");
    bool active = json_is_array(edges);

    for (size_t i = 0; i < json_array_size(edges); i++) {
        json_t *edge = json_array_get(edges, i);

        if (g_strcmp0(json_string_value(json_object_get(edge, "name")), "root") == 0)
            active &= json_array_size(json_object_get(edge, "perm")) > 0;
    }
    json_decref(graph);
    return active;
}

/* The reasons listed show that libvirt started the vCPUs, which activates the disks. */
static bool may_be_inactive(virDomain *domain, bool *doubtful, GError **error)
{
    int state, reason;

    if (virDomainGetState(domain, &state, &reason, 0) < 0)
        return virt_error(error, "cannot read the guest's state");
    *doubtful = state == VIR_DOMAIN_RUNNING && reason != VIR_DOMAIN_RUNNING_BOOTED &&
                reason != VIR_DOMAIN_RUNNING_MIGRATED && reason != VIR_DOMAIN_RUNNING_RESTORED &&
                reason != VIR_DOMAIN_RUNNING_FROM_SNAPSHOT;
    return true;
}

/* libvirt refuses to resume a running VM, but QMP's `cont` then just activates the disks. */
bool activation_restore(virDomain *domain, GError **error)
{
    const char *name = virDomainGetName(domain);
    bool doubtful = false;

    if (!may_be_inactive(domain, &doubtful, error))
        return false;
    if (!doubtful || activation_is_active(domain))
        return true;
    if (!may_be_inactive(domain, &doubtful, error))
        return false;

    json_t *result = doubtful ? qmp_run(domain, "cont") : NULL;
    if (!result)
        return error_set(error, ERROR_REFUSED,
                         "QEMU may have the guest's disks inactive, and would die if it were "
                         "moved; `virsh suspend` and then `virsh resume` activate them");
    json_decref(result);
    log_about(LEVEL_WARNING, NULL, name,
              "%s was running with inactive disks, as a cancelled migration can leave them; they "
              "are active again",
              name);
    return true;
}

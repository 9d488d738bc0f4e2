#include "virt/pause.h"

#include "virt/stats.h"

const char *pause_blocker(int state, int reason, bool has_run)
{
    if (state == VIR_DOMAIN_CRASHED ||
        (state == VIR_DOMAIN_PAUSED && reason == VIR_DOMAIN_PAUSED_CRASHED))
        return "has crashed; reset and resume it, or stop it, first";
    if (state == VIR_DOMAIN_PMSUSPENDED)
        return "has suspended itself; resume it first with `virsh dompmwakeup`";
    if (state != VIR_DOMAIN_PAUSED)
        return NULL;
    switch (reason) {
    case VIR_DOMAIN_PAUSED_USER:
        return has_run ? NULL
                       : "is paused and may not have run since it came to its host or last tried "
                         "to leave, so a move could kill it; resume it first";
    case VIR_DOMAIN_PAUSED_IOERROR:
        return "is paused on a disk error; fix that and resume it first";
    case VIR_DOMAIN_PAUSED_MIGRATION:
    case VIR_DOMAIN_PAUSED_POSTCOPY:
    case VIR_DOMAIN_PAUSED_POSTCOPY_FAILED:
        return "was left paused by a migration or a restore; resume it first, unless it runs on "
               "another host";
    default:
        return "was paused by libvirt or QEMU, so a move could kill it; resume it first";
    }
}

bool pause_is_for_job(int state, int reason)
{
    return state == VIR_DOMAIN_PAUSED &&
           (reason == VIR_DOMAIN_PAUSED_MIGRATION || reason == VIR_DOMAIN_PAUSED_STARTING_UP ||
            reason == VIR_DOMAIN_PAUSED_SAVE || reason == VIR_DOMAIN_PAUSED_DUMP ||
            reason == VIR_DOMAIN_PAUSED_SNAPSHOT);
}

/* QEMU's counters begin at zero in each process. */
bool pause_has_used_disks(virDomain *domain)
{
    virDomain *domains[] = {domain, NULL};
    g_autoptr(StatsRecords) records = NULL;

    if (virDomainListGetStats(domains, VIR_DOMAIN_STATS_BLOCK, &records,
                              VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT) < 1)
        return false;
    for (int i = 0; i < records[0]->nparams; i++) {
        const virTypedParameter *field = &records[0]->params[i];

        if ((g_str_has_suffix(field->field, ".rd.reqs") ||
             g_str_has_suffix(field->field, ".wr.reqs")) &&
            field->value.ul > 0)
            return true;
    }
    return false;
}

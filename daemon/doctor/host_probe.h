/* Tries one host's libvirt and power driver, for the doctor. */
#pragma once

#include "daemon/config/config.h"
#include "virt/survey.h"

/* What came of calling on a host. A problem is NULL if there was none. */
typedef struct {
    Survey survey; /* empty if libvirt has a problem or was not asked */
    char *libvirt_problem;
    char *peer_uuid; /* of the host that answered at its peer_uri, if that differs from its uri */
    char *peer_problem;
    bool hostname_unknown; /* to this machine's resolver */
    char *power_problem;
} HostProbe;

/* visit.c. Both block, and leave what went wrong in the visit. */
void host_probe_libvirt(HostProbe *probe, const HostAccess *host, VirtAccess access);
void host_probe_power(HostProbe *probe, const HostAccess *host, PowerCancel *cancel);
void host_probe_clear(HostProbe *probe);

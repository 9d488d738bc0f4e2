/* Tries one host's libvirt and power driver, for the doctor. */
#pragma once

#include "daemon/config/config.h"
#include "virt/survey.h"

/* The result of probing a host. Each problem is NULL if there was none. */
typedef struct {
    HostSurvey survey; /* empty if libvirt has a problem or was not asked */
    char *libvirt_problem;
    char *peer_uuid; /* of the host that answered at peer_uri; NULL if peer_uri equals uri */
    char *peer_problem;
    bool hostname_unknown; /* The host's own name does not resolve on this machine. */
    char *power_problem;
    BmcSurvey bmc;
} HostProbe;

/* Both block, and record any failure in `probe`. */
void host_probe_libvirt(HostProbe *probe, const HostAccess *host, VirtAccess access);
void host_probe_power(HostProbe *probe, const HostAccess *host, PowerCancel *cancel);
void host_probe_clear(HostProbe *probe);

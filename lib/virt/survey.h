/*
 * Reads a summary of a host, possibly remote, from its libvirtd, for `placerctl init` and `doctor`.
 * The connection may be read-only. These block; any thread may call.
 */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"

typedef struct {
    HostFacts *facts; /* as host_facts_inspect() gives them */
    char *hostname;
    unsigned long libvirt_version; /* major * 1,000,000 + minor * 1,000 + release; 0 if unknown */
    unsigned long qemu_version;
    int qemu_gid; /* of the group that QEMU runs in; root's if libvirt does not say */
} HostSurvey;

bool survey_host(virConnect *connection, HostSurvey *survey, GError **error);
void survey_clear(HostSurvey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostSurvey, survey_clear)

/* Returns a VmSpec for every domain, running or not. */
GPtrArray *survey_vms(virConnect *connection, GError **error);

/* An active storage pool whose source is a server. */
typedef struct {
    char *name;
    char *origin; /* equal on two hosts if the pool is the same storage under the same path */
    char *path;   /* where its files are mounted, or NULL */
} NetworkPool;

/* Returns an array of NetworkPool, which is empty if libvirt has no storage driver. */
GPtrArray *survey_network_pools(virConnect *connection);

/* Returns NULL unless the XML describes a pool whose source is a server. */
NetworkPool *network_pool_parse(const char *xml);
void network_pool_free(NetworkPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NetworkPool, network_pool_free)

/*
 * What a libvirtd, perhaps on another machine, says about its host. The connection may be
 * read-only. These block; any thread may call.
 */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"

typedef struct {
    HostFacts *facts; /* as host_facts_inspect() gives them, less the boot id */
    char *hostname;
    unsigned long libvirt_version; /* major * 1,000,000 + minor * 1,000 + release; 0 if unknown */
    unsigned long qemu_version;
    int qemu_gid; /* of the group that QEMU runs in; root's if libvirt does not say */
} Survey;

bool survey_take(virConnect *connection, Survey *survey, GError **error);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

/* Of VmSpec: every guest, running or not. */
GPtrArray *survey_guests(virConnect *connection, GError **error);

/* An active storage pool that lives on a server. */
typedef struct {
    char *name;
    char *origin; /* equal on two hosts if the pool is the same storage under the same path */
    char *path;   /* where its files are mounted, or NULL */
} NetworkPool;

/* Of NetworkPool; empty where libvirt has no storage driver. */
GPtrArray *survey_network_pools(virConnect *connection);

/* NULL if the XML is not that of such a pool. */
NetworkPool *network_pool_parse(const char *xml);
void network_pool_free(NetworkPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NetworkPool, network_pool_free)

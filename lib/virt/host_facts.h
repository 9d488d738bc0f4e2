/* Finding out what this machine offers its guests. These block; any thread may call. */
#pragma once

#include "model/host.h"
#include "virt/connection.h"

/* Hardware and emulators, which are slow to ask about; with none of the lists below. */
HostFacts *host_facts_inspect(virConnect *connection, GError **error);

/* Fills in what a capabilities document says. */
bool host_facts_read_capabilities(virConnect *connection, const char *xml, HostFacts *facts,
                                  GError **error);

/*
 * The UUID in the host's SMBIOS tables, and the one that libvirt knows the host by, which differs
 * if libvirtd.conf sets `host_uuid`. Either may be NULL: libvirt needs dmidecode for the first.
 */
bool host_facts_read_uuids(virConnect *connection, char **smbios_uuid, char **libvirt_uuid,
                           GError **error);

/* Each replaces `names` by a sorted list. False if libvirt could not say, which leaves it empty. */
bool host_facts_list_networks(virConnect *connection, GStrv *names);
bool host_facts_list_pools(virConnect *connection, GStrv *names);

/* Network interfaces, but for those that come and go with guests. */
GStrv host_facts_list_bridges(void);

/* Those of `paths` that are really there, unlike a mount point in `fstab` with nothing mounted. */
GStrv host_facts_list_storage(const char *const *paths, const char *fstab);

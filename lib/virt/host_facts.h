/* Discovers a host's hardware, networks and storage. These block; any thread may call. */
#pragma once

#include "model/host.h"
#include "virt/connection.h"

/* Reads the hardware and emulators, which is slow. The host_facts_list_*() lists stay empty. */
HostFacts *host_facts_inspect(virConnect *connection, GError **error);

bool host_facts_read_capabilities(virConnect *connection, const char *xml, HostFacts *facts,
                                  GError **error);

/* Adds what libvirt does not give, from this machine's `proc`, which is "/proc". */
void host_facts_read_kernel(const char *proc, HostFacts *facts);

/*
 * The UUID in the host's SMBIOS tables, and the one that libvirt knows the host by, which differs
 * if libvirtd.conf sets `host_uuid`. Either may be NULL: libvirt needs dmidecode for the first.
 */
bool host_facts_read_uuids(virConnect *connection, char **smbios_uuid, char **libvirt_uuid,
                           GError **error);

/* Each replaces `names` with the active ones, sorted. On failure it is left empty. */
bool host_facts_list_networks(virConnect *connection, GStrv *names);
bool host_facts_list_pools(virConnect *connection, GStrv *names);
bool host_facts_list_secrets(virConnect *connection, GStrv *names); /* UUIDs and usage ids */
bool host_facts_list_nwfilters(virConnect *connection, GStrv *names);

/* Lists this machine's network interfaces, except the taps that libvirt creates for VMs. */
GStrv host_facts_list_bridges(void);

/* Returns the `paths` that are present. One under an unmounted entry of `fstab` is not. */
GStrv host_facts_list_storage(const char *const *paths, const char *fstab);

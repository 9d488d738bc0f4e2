/* Collects the UUIDs of domains for which libvirt raises events, on libvirt's event thread. */
#pragma once

#include "virt/connection.h"

typedef struct DomainEvents DomainEvents;

/* Both block. The connection must outlive the watch. */
DomainEvents *domain_events_watch(virConnect *connection);
void domain_events_unwatch(DomainEvents *domain_events);

/* The set of UUIDs that have changed since the last call. */
GHashTable *domain_events_take(DomainEvents *domain_events);

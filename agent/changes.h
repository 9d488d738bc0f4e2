/* Notes which guests libvirt says have changed. It hears on libvirt's event thread. */
#pragma once

#include "virt/connection.h"

typedef struct Changes Changes;

/* Both block. The connection must outlive the watch. */
Changes *changes_watch(virConnect *connection);
void changes_unwatch(Changes *changes);

/* The set of UUIDs that have changed since the last call. */
GHashTable *changes_take(Changes *changes);

/* Wake-on-LAN's magic packet. Nothing acknowledges it, so the caller resends. Any thread. */
#pragma once

#include "base/yaml_table.h"

typedef struct {
    char *mac;     /* NULL: no Wake-on-LAN */
    char *address; /* IPv4, with an optional port */
} WakeOnLan;

extern const YamlTable wake_on_lan_table;

/* Does not block. */
bool wake_on_lan_send(const WakeOnLan *target, GError **error);

/* Wake-on-LAN's magic packet. Nothing acknowledges it, so the caller resends. Any thread. */
#pragma once

#include "base/error.h"

typedef struct {
    char *mac;     /* NULL: no Wake-on-LAN */
    char *address; /* IPv4, with an optional port */
} WakeOnLan;

/* Both fail as ERROR_INVALID, saying what was expected. */
bool wake_on_lan_check_mac(const char *text, GError **error);
bool wake_on_lan_check_address(const char *text, GError **error);

/* Does not block. */
bool wake_on_lan_send(const WakeOnLan *target, GError **error);

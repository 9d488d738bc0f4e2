/* How a guest's memory travels from one host to another. */
#pragma once

#include "model/settings.h"

#define QEMU_CERT_DIR "/etc/pki/qemu" /* unless qemu.conf names another */

typedef enum {
    CHANNEL_TLS,    /* from QEMU to QEMU, under QEMU's own TLS */
    CHANNEL_TUNNEL, /* inside the connection from the source's libvirtd to the target's */
    CHANNEL_PLAIN,  /* from QEMU to QEMU, in the clear */
} Channel;

/*
 * `qemu_tls` says that QEMU has certificates on both hosts. ERROR_REFUSED, with what to do, if the
 * memory would cross a network in the clear although the setting does not ask for that.
 */
bool channel_choose(MigrationTls setting, bool qemu_tls, const char *peer_uri, Channel *channel,
                    GError **error);

/* Whether QEMU's files for both ends of a migration are in this folder of this machine. */
bool channel_has_certificates(const char *folder);

/* Whether what is sent to this libvirt URI is known to be encrypted, or to stay on the machine. */
bool channel_uri_is_private(const char *uri);

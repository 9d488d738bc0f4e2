/* Chooses the transport that carries a VM's memory during a migration. */
#pragma once

#include "model/settings.h"

#define QEMU_CERT_DIR "/etc/pki/qemu" /* unless qemu.conf names another */

typedef enum {
    TRANSPORT_TLS,    /* from QEMU to QEMU, under QEMU's own TLS */
    TRANSPORT_TUNNEL, /* inside the connection between the two libvirtds */
    TRANSPORT_PLAIN,  /* from QEMU to QEMU, unencrypted */
} MigrationTransport;

/*
 * `qemu_tls` says that QEMU has certificates on both hosts. Fails with ERROR_REFUSED if the memory
 * would cross a network unencrypted although `setting` does not ask for that.
 */
bool transport_choose(MigrationTls setting, bool qemu_tls, const char *peer_uri,
                      MigrationTransport *transport, GError **error);

/* Whether the local `folder` has QEMU's TLS files for both ends of a migration. */
bool transport_has_certificates(const char *folder);

/* Whether traffic to this libvirt URI is known to be encrypted or to stay on the machine. */
bool transport_uri_is_private(const char *uri);

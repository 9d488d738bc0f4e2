/*
 * A small certificate authority, for sites that have none. It lives in one directory: ca.pem,
 * ca.key, crl.pem, and NAME.pem and NAME.key for each certificate. Keys are private to their owner,
 * and no file but crl.pem is ever replaced. These block; any thread may call.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define AUTHORITY_LIFETIME_S (INT64_C(20) * 365 * 24 * 3600)
#define CERTIFICATE_LIFETIME_S (INT64_C(5) * 365 * 24 * 3600)

/* Creates the authority, with an empty revocation list, and its directory if need be. */
bool authority_create(const char *directory, GError **error);

/*
 * Issues a certificate for the agent on host `name`, or for a daemon that agents reach by `name` or
 * one of `addresses` (names or IP addresses). NULL gives it the loopback addresses, where only the
 * machine's own processes can answer. It expires no later than the authority.
 */
bool authority_issue(const char *directory, const char *name, const char *const *addresses,
                     int64_t lifetime_s, GError **error);

/*
 * The subfolder that holds a separate authority for QEMU. A guest that breaks into its QEMU can
 * read QEMU's key, so that key must not be accepted as an agent's or the daemon's.
 */
#define AUTHORITY_FOR_QEMU "qemu"

/*
 * Writes one host's TLS files for migration to `folder`, under the names that QEMU expects. Creates
 * the authority in `directory` if there is none.
 */
bool authority_issue_for_qemu(const char *directory, const char *name, const char *const *addresses,
                              int64_t lifetime_s, const char *folder, GError **error);

/* Fails unless a certificate's files may be named after `name`. */
bool authority_check_name(const char *name, GError **error);

/* The certificate_serial() of the file at `path`. Fails unless this authority issued it. */
char *authority_serial_of(const char *directory, const char *path, GError **error);

/* Adds a serial number, in hexadecimal, to crl.pem, unless it is there already. */
bool authority_revoke(const char *directory, const char *serial, GError **error);

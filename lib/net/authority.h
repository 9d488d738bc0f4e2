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

/* Makes the directory if need be. The revocation list starts empty. */
bool authority_create(const char *directory, GError **error);

/*
 * A certificate that serves an agent of host `name`, or a daemon that agents reach by `name` or one
 * of `addresses` (names or IP addresses). With NULL for those it holds the loopback addresses,
 * where only the machine's own processes can answer. It ends with the authority at the latest.
 */
bool authority_issue(const char *directory, const char *name, const char *const *addresses,
                     int64_t lifetime_s, GError **error);

/*
 * QEMU has an authority of its own, in this folder of placerd's. A guest that breaks into its QEMU
 * can read the key, which must therefore not pass for an agent's or the daemon's.
 */
#define AUTHORITY_FOR_QEMU "qemu"

/*
 * Fills `folder` with what one host's QEMU needs to send and receive guests under TLS, by the names
 * that QEMU looks for. The authority in `directory` is made if there is none.
 */
bool authority_issue_for_qemu(const char *directory, const char *name, const char *const *addresses,
                              int64_t lifetime_s, const char *folder, GError **error);

/* Adds the certificate in the file at `path` to crl.pem, unless it is there already. */
bool authority_revoke(const char *directory, const char *path, GError **error);

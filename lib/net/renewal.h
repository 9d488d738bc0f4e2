/*
 * Issues a certificate again, with the same names and a new key. The files that it replaces are
 * kept under RENEWAL_REPLACED in the authority's directory, so that they can still be revoked.
 * These block; any thread may call.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define RENEWAL_REPLACED "replaced"

typedef struct {
    char *name;      /* the common name, after which the new files are named */
    GStrv addresses; /* all its DNS names and IP addresses; never NULL */
    char *serial;    /* of the old certificate */
    char *replaced;  /* where the old certificate now is; NULL if none was in the way */
} Renewal;

void renewal_clear(Renewal *renewal);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Renewal, renewal_clear)

/* Reads the certificate at `path`, which may come from another authority. */
bool renewal_read(const char *path, Renewal *renewal, GError **error);

/*
 * These do what authority_issue() and authority_issue_for_qemu() do, in the main authority's
 * `directory`. A new file has the owner and mode of the one it replaces. A failure changes nothing.
 */
bool renewal_issue(const char *directory, Renewal *renewal, int64_t lifetime_s, GError **error);
bool renewal_issue_for_qemu(const char *directory, Renewal *renewal, int64_t lifetime_s,
                            GError **error);

/*
 * JSON over HTTPS to the BMC of a Redfish call, with its certificate verified or pinned. Each
 * request has a connection of its own and Basic authentication, since BMCs mishandle kept
 * connections and run out of sessions. The password goes to the configured origin and nowhere else.
 */
#pragma once

#include "daemon/power/call.h"

#include <jansson.h>

typedef struct {
    long status;
    json_t *body;           /* NULL unless it is JSON */
    char *etag;             /* may be NULL */
    int64_t retry_after_ms; /* 0 if it gives none */
} HttpsReply;

void https_reply_clear(HttpsReply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpsReply, https_reply_clear)

/*
 * Sends a GET or, given `body`, a POST. `link` is a path or a URL; `if_match` may be NULL. True if
 * the BMC answered, with any status. `reply` must be zeroed or hold an earlier reply.
 */
bool https_request(HttpsReply *reply, PowerCall *call, const char *link, const char *body,
                   const char *if_match, GError **error);

/* Returns the fingerprint of whatever certificate the BMC presents. No request is sent. */
char *https_read_fingerprint(PowerCall *call, GError **error);

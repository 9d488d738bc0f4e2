/*
 * The HTTP and JSON API (docs/api.md). The control socket serves every route, and the optional TCP
 * listener only those that change nothing. All calls are on the loop's thread.
 */
#pragma once

#include "daemon/doctor/doctor.h"

typedef struct Api Api;

/*
 * Listens on the configuration's `control_socket` and `http`. Fails if another process answers on
 * the socket. No request is served before the loop next runs.
 */
Api *api_start(Loop *loop, Doctor *doctor, GError **error);

/* Call after loop_flush(). Closes the connections and removes the socket. */
void api_stop(Api *api);

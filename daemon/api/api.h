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

/*
 * From now on no handler runs, and every new request is answered as busy. Returns false if threads
 * were left running.
 */
bool api_stop(Api *api);

/* Call once the doctor and the store have answered. Closes the connections and the socket. */
void api_close(Api *api);

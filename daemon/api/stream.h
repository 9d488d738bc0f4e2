/*
 * Sends a reply's body from a pipe, which another thread fills. A client that reads slowly thus
 * slows that thread, and takes no memory. All calls are on the loop's thread.
 */
#pragma once

#include "daemon/api/connections.h"

/*
 * Takes ownership of `fd`, the end to read. The stream is listed in `streams` until libmicrohttpd
 * has done with the response.
 */
struct MHD_Response *stream_respond(uv_loop_t *loop, GQueue *streams, Connection *connection,
                                    int fd);

/* Closes the pipes, so that their writers fail. Each client sees that its reply is incomplete. */
void stream_abort_all(GQueue *streams);

/* POST /v1/backup. */
#include "daemon/api/handlers.h"

#define MEDIA_SQLITE "application/vnd.sqlite3"

static void on_copied(void *data, GBytes *copy, const GError *error)
{
    call_end(data, error ? reply_error(error)
                         : (Reply){.status = 200,
                                   .media_type = MEDIA_SQLITE,
                                   .body = g_bytes_ref(copy),
                                   .mapped = true});
}

void handle_backup(Call *call)
{
    store_backup(loop_store(call->loop), on_copied, call);
}

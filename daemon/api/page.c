/* GET of the dashboard's files. */
#include "daemon/api/handlers.h"
#include "daemon/web/web.h"

void handle_page(Call *call)
{
    const WebFile *file = web_find(call->path);

    call_end(call, reply_text(web_media_type(file), g_strdup(file->text)));
}

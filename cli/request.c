#include "cli/request.h"

#include "cli/client.h"

bool cli_request_send(const Cli *cli, const char *path, json_t *params, GError **error,
                      const char *format, ...)
{
    g_autoptr(json_t) answer = client_order(cli, path, params, error);
    va_list arguments;

    if (!answer)
        return false;
    va_start(arguments, format);
    if (cli->json)
        output_json(answer);
    else if (json_get_flag(answer, "changed"))
        output_vline(stdout, "", format, arguments);
    va_end(arguments);
    return true;
}

json_t *cli_request_id_or_vm(const char *word, bool is_vm)
{
    int64_t id = 0;

    if (!is_vm && cli_read_number("id", word, &id, NULL))
        return json_pack("{s:I}", "id", (json_int_t)id);
    return json_pack("{s:o}", "vm", json_from_text(word));
}

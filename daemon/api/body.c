#include "daemon/api/body.h"

#include "codec/json.h"

/* Every value in a list or an object follows a comma or an opening bracket. */
static size_t count_values(const GString *body)
{
    size_t count = 0;
    bool quoted = false;

    for (size_t i = 0; i < body->len; i++) {
        char c = body->str[i];

        if (c == '"')
            quoted = !quoted;
        else if (quoted)
            i += c == '\\';
        else
            count += c == ',' || c == '[' || c == '{';
    }
    return count;
}

bool body_read(const GString *body, json_t *params, GError **error)
{
    json_error_t fault;

    if (count_values(body) > BODY_MAX_VALUES)
        return error_set(error, ERROR_INVALID, "the body has more values than the limit of %d",
                         BODY_MAX_VALUES);

    g_autoptr(json_t) given = json_loadb(body->str, body->len, JSON_REJECT_DUPLICATES, &fault);
    if (!given)
        return error_set(error, ERROR_INVALID, "the body is not JSON: line %d, column %d: %s",
                         fault.line, fault.column, fault.text);
    return json_object_update(params, given) == 0 ||
           error_set(error, ERROR_INVALID, "the body must be a JSON object");
}

#include "daemon/api/http_request.h"

#include "base/loopback.h"
#include "base/units.h"
#include "net/address.h"

static void refuse_size(Call *call)
{
    call_refuse(call, MHD_HTTP_CONTENT_TOO_LARGE, "too_large", "a request's body may be %s at most",
                units_size(HTTP_MAX_BODY_BYTES).text);
}

/* Drops the port, because a tunnel or a proxy uses a different one. */
static char *host_in(const char *address)
{
    char *host = NULL;

    return address_parse(address, 0, &host, &(int){0}, NULL) ? host : NULL;
}

static bool has_host(const char *address, const char *host)
{
    g_autofree char *own = host_in(address);

    return own && g_ascii_strcasecmp(own, host) == 0;
}

static bool is_own_host(const DaemonConfig *config, const char *host)
{
    for (GStrv listed = config->http_hosts; listed && *listed; listed++) {
        if (has_host(*listed, host))
            return true;
    }
    return loopback_is_host(host) || has_host(config->http, host);
}

bool http_request_check_host(Call *call, struct MHD_Connection *connection)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    g_autofree char *host = header ? host_in(header) : NULL;

    /* Every browser sends the header, and some health checks do not. */
    if (!header || (host && is_own_host(loop_config(call->loop), host)))
        return true;
    call_refuse(
        call, MHD_HTTP_FORBIDDEN, "forbidden",
        "the Host header does not name this listener; list a proxy's name under http_hosts");
    return false;
}

static bool method_matches(const Route *route, const char *method)
{
    return g_str_equal(route->method, g_str_equal(method, "HEAD") ? "GET" : method);
}

const Route *http_request_route(Call *call, struct MHD_Connection *connection, const char *method,
                                const char *path, bool read_only)
{
    const Route *route = routes_find(path);
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

    call->path = path;
    if (!route)
        call_refuse(call, MHD_HTTP_NOT_FOUND, "not_found", "there is no route %s", path);
    else if (route->mutates && read_only)
        call_refuse(call, MHD_HTTP_FORBIDDEN, "forbidden",
                    "%s is served only on the control socket", path);
    else if (!method_matches(route, method))
        call_refuse(call, MHD_HTTP_METHOD_NOT_ALLOWED, "invalid", "%s takes %s, not %s", path,
                    route->method, method);
    else if (length && g_ascii_strtoull(length, NULL, 10) > HTTP_MAX_BODY_BYTES)
        refuse_size(call);
    else
        return route;
    return NULL;
}

typedef struct {
    json_t *params;
    bool valid;
} QueryString;

static enum MHD_Result add_pair(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *key,
                                size_t key_size, const char *value, size_t value_size)
{
    QueryString *query = data;

    if (key_size == 0 && !value) /* an empty pair, as in "&&" */
        return MHD_YES;
    query->valid = strlen(key) == key_size && (!value || strlen(value) == value_size) &&
                   params_add(query->params, key, value ? value : "true");
    return query->valid ? MHD_YES : MHD_NO;
}

static bool read_query(json_t *params, struct MHD_Connection *connection, GError **error)
{
    QueryString query = {params, true};

    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_pair, &query);
    return query.valid || error_set(error, ERROR_INVALID, "the query is not UTF-8 text");
}

static bool read_body(json_t *params, const GString *body, GError **error)
{
    json_error_t fault;

    if (body->len == 0)
        return true;

    g_autoptr(json_t) given = json_loadb(body->str, body->len, JSON_REJECT_DUPLICATES, &fault);
    if (!given)
        return error_set(error, ERROR_INVALID, "the body is not JSON: line %d, column %d: %s",
                         fault.line, fault.column, fault.text);
    return json_object_update(params, given) == 0 ||
           error_set(error, ERROR_INVALID, "the body must be a JSON object");
}

void http_request_serve(Call *call, struct MHD_Connection *connection, const GString *body)
{
    g_autoptr(GError) error = NULL;

    call->params = json_object();
    if (body->len > HTTP_MAX_BODY_BYTES)
        refuse_size(call);
    else if (read_query(call->params, connection, &error) &&
             read_body(call->params, body, &error) &&
             params_check(call->params, call->route->params, &error))
        call->route->handler(call);
    else
        call_end(call, reply_error(error));
}

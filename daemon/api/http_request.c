#include "daemon/api/http_request.h"

#include "base/loopback.h"
#include "base/units.h"
#include "daemon/api/body.h"
#include "daemon/api/order.h"
#include "daemon/runtime/users.h"
#include "net/address.h"

#include <errno.h>
#include <sys/socket.h>

/* libmicrohttpd has renamed its constant, and warns of the old name. */
#define HTTP_CONTENT_TOO_LARGE 413

size_t http_request_body_limit(const Route *route)
{
    return route->max_body_bytes ? route->max_body_bytes : HTTP_SMALL_BODY_BYTES;
}

void http_request_refuse_size(Call *call)
{
    call_refuse(call, HTTP_CONTENT_TOO_LARGE, "too_large", "the body of %s may be %s at most",
                call->route->path, units_size((int64_t)http_request_body_limit(call->route)).text);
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

bool http_request_route(Call *call, struct MHD_Connection *connection, const char *method,
                        const char *path, bool read_only)
{
    const char *asked = g_str_equal(method, "HEAD") ? "GET" : method;
    const Route *route = routes_find(asked, path);
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

    call->path = path;
    call->route = route;
    if (!route)
        call_refuse(call, MHD_HTTP_NOT_FOUND, "not_found", "there is no route %s", path);
    else if (route->mutates && read_only)
        call_refuse(call, MHD_HTTP_FORBIDDEN, "forbidden",
                    "%s %s is served only on the control socket", route->method, path);
    else if (!g_str_equal(route->method, asked))
        call_refuse(call, MHD_HTTP_METHOD_NOT_ALLOWED, "invalid", "%s takes %s, not %s", path,
                    route->method, method);
    /* A shorter excess is read and discarded, since many clients do not listen while they send. */
    else if (length && g_ascii_strtoull(length, NULL, 10) > HTTP_LARGEST_BODY_BYTES)
        http_request_refuse_size(call);
    return call->reply.status == 0;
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

typedef struct {
    GString *body;
    const Route *route;
    json_t *params;
    struct ucred peer; /* only for an order */
    char *user;
    GError *error;
} Parsing;

static void parse(void *data)
{
    Parsing *parsing = data;

    if ((parsing->body->len == 0 || body_read(parsing->body, parsing->params, &parsing->error)) &&
        params_check(parsing->params, parsing->route->params, &parsing->error) &&
        parsing->route->is_order && order_check_reason(parsing->params, &parsing->error))
        parsing->user = user_name(parsing->peer.uid);
}

static void on_parsed(Call *call, void *data)
{
    Parsing *parsing = data;

    call->params = g_steal_pointer(&parsing->params);
    call->user = g_steal_pointer(&parsing->user);
    if (parsing->error)
        call_end(call, reply_error(parsing->error));
    else
        call->route->handler(call);
}

static void parsing_free(void *data)
{
    g_autofree Parsing *parsing = data;

    g_string_free(parsing->body, TRUE);
    json_decref(parsing->params);
    g_free(parsing->user);
    g_clear_error(&parsing->error);
}

/* The kernel says who has connected, so a client cannot give another's name. */
static bool read_peer(struct MHD_Connection *connection, struct ucred *peer, GError **error)
{
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    socklen_t size = sizeof *peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0 ||
           error_set(error, ERROR_FAILED, "cannot tell who gave the order: %s", g_strerror(errno));
}

void http_request_serve(Call *call, struct MHD_Connection *connection, GString *body)
{
    static const CallTask task = {"request bodies", parse, on_parsed, parsing_free};
    g_autoptr(GString) owned = body;
    g_autoptr(GError) error = NULL;
    const Route *route = call->route;
    bool may_block = body->len > 0 || route->is_order;
    struct ucred peer = {0};

    call->params = json_object();
    if (!read_query(call->params, connection, &error) ||
        (route->is_order && !read_peer(connection, &peer, &error)) ||
        (!may_block && !params_check(call->params, route->params, &error))) {
        call_end(call, reply_error(error));
    } else if (!may_block) {
        route->handler(call);
    } else {
        Parsing parsing = {.body = g_steal_pointer(&owned),
                           .route = route,
                           .params = g_steal_pointer(&call->params),
                           .peer = peer};

        call_await(call, &task, g_memdup2(&parsing, sizeof parsing));
    }
}

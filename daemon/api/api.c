#include "daemon/api/api.h"

#include "daemon/api/control_socket.h"
#include "daemon/api/server.h"
#include "net/address.h"

#include <unistd.h>

struct Api {
    char *socket_path; /* set once the file is ours */
    HttpServer *control;
    HttpServer *read_only;
};

static bool start_control(Api *api, Daemon *daemon, GError **error)
{
    const char *path = daemon_config(daemon)->control_socket;
    int fd = control_socket_listen(path, error);

    if (fd < 0)
        return false;
    api->socket_path = g_strdup(path);
    api->control = http_server_new(daemon, fd, false, error);
    return api->control;
}

static bool start_read_only(Api *api, Daemon *daemon, GError **error)
{
    const char *address = daemon_config(daemon)->http;

    if (!address)
        return true;

    int fd = address_listen(address, error);
    if (fd >= 0)
        api->read_only = http_server_new(daemon, fd, true, error);
    return api->read_only;
}

Api *api_start(Daemon *daemon, GError **error)
{
    Api *api = g_new0(Api, 1);

    if (start_control(api, daemon, error) && start_read_only(api, daemon, error))
        return api;
    api_stop(api);
    return NULL;
}

void api_stop(Api *api)
{
    if (api->socket_path)
        unlink(api->socket_path);
    g_clear_pointer(&api->control, http_server_close);
    g_clear_pointer(&api->read_only, http_server_close);
    g_free(api->socket_path);
    g_free(api);
}

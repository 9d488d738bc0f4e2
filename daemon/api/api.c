#include "daemon/api/api.h"

#include "daemon/api/control_socket.h"
#include "daemon/api/server.h"
#include "net/address.h"

#include <unistd.h>

struct Api {
    char *socket_path; /* Set once this process has created the socket. */
    HttpServer *control;
    HttpServer *read_only;
};

static bool start_control(Api *api, Loop *loop, Doctor *doctor, GError **error)
{
    const char *path = loop_config(loop)->control_socket;
    int fd = control_socket_listen(path, error);

    if (fd < 0)
        return false;
    api->socket_path = g_strdup(path);
    api->control = http_server_new(loop, doctor, fd, false, error);
    return api->control;
}

static bool start_read_only(Api *api, Loop *loop, Doctor *doctor, GError **error)
{
    const char *address = loop_config(loop)->http;

    if (!address)
        return true;

    int fd = address_listen(address, error);
    if (fd >= 0)
        api->read_only = http_server_new(loop, doctor, fd, true, error);
    return api->read_only;
}

Api *api_start(Loop *loop, Doctor *doctor, GError **error)
{
    Api *api = g_new0(Api, 1);

    if (start_control(api, loop, doctor, error) && start_read_only(api, loop, doctor, error))
        return api;
    api_stop(api);
    api_close(api);
    return NULL;
}

bool api_stop(Api *api)
{
    bool idle = !api->control || http_server_stop(api->control);

    return (!api->read_only || http_server_stop(api->read_only)) && idle;
}

void api_close(Api *api)
{
    if (api->socket_path)
        unlink(api->socket_path);
    g_clear_pointer(&api->control, http_server_close);
    g_clear_pointer(&api->read_only, http_server_close);
    g_free(api->socket_path);
    g_free(api);
}

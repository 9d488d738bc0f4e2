#include "daemon/api/control_socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_MODE 0660
#define FOLDER_MODE 0750

static int socket_new(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool fail_with_errno(GError **error)
{
    return error_set(error, ERROR_FAILED, "%s", g_strerror(errno));
}

static bool prepare_path(const struct sockaddr_un *address, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(address->sun_path);
    struct stat status;

    if (lstat(address->sun_path, &status) != 0)
        return g_mkdir_with_parents(folder, FOLDER_MODE) == 0 || fail_with_errno(error);
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, ERROR_FAILED, "a file that is not a socket is there");

    int fd = socket_new();
    int cause = connect(fd, (const struct sockaddr *)address, sizeof *address) == 0 ? 0 : errno;
    close(fd);
    if (cause == 0 || cause == EAGAIN)
        return error_set(error, ERROR_FAILED, "it is in use; is placerd running already?");
    if (cause != ECONNREFUSED)
        return error_set(error, ERROR_FAILED, "%s", g_strerror(cause));
    return unlink(address->sun_path) == 0 || fail_with_errno(error);
}

static bool listen_at(int fd, const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return error_set(error, ERROR_INVALID, "a socket's path may have %zu bytes at most",
                         sizeof address.sun_path - 1);
    if (!prepare_path(&address, error))
        return false;
    /* Nobody can connect before listen(), and by then the mode has been set. */
    return (bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
            chmod(path, SOCKET_MODE) == 0 && listen(fd, SOMAXCONN) == 0) ||
           fail_with_errno(error);
}

int control_socket_listen(const char *path, GError **error)
{
    int fd = socket_new();

    if (fd < 0 ? fail_with_errno(error) : listen_at(fd, path, error))
        return fd;
    if (fd >= 0)
        close(fd);
    g_prefix_error(error, "cannot listen on %s: ", path);
    return -1;
}

#include "net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

bool address_parse(const char *text, int default_port, char **host, int *port, GError **error)
{
    g_autofree char *uri = g_strconcat("tcp://", text, NULL);
    g_autofree char *name = NULL;
    int number = -1;
    if (strpbrk(text, "/@?# \t") || g_str_has_suffix(text, ":") ||
        !g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &name, &number, NULL) || !*name)
        return error_set(error, ERROR_INVALID,
                         "expected an address such as 10.0.0.1:%d, control.example:%d or "
                         "[::1]:%d, not \"%s\"",
                         AGENT_PORT, AGENT_PORT, AGENT_PORT, text);
    if (number < 0 && default_port < 0)
        return error_set(error, ERROR_INVALID, "expected a port after \"%s\", as in %s:%d", text,
                         text, AGENT_PORT);
    *port = number < 0 ? default_port : number;
    if (host)
        *host = g_steal_pointer(&name);
    return true;
}

static int listen_on(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int address_listen(const char *text, GError **error)
{
    g_autofree char *host = NULL;
    int port = 0;
    if (!address_parse(text, AGENT_PORT, &host, &port, error))
        return -1;

    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        error_set(error, ERROR_FAILED, "cannot listen on %s: %s", text, gai_strerror(status));
        return -1;
    }
    int fd = listen_on(found);
    if (fd < 0)
        error_set(error, ERROR_FAILED, "cannot listen on %s: %s", text, g_strerror(errno));
    freeaddrinfo(found);
    return fd;
}

char *address_format(const struct sockaddr *address, socklen_t length)
{
    char host[NI_MAXHOST] = "an unknown address";
    getnameinfo(address, length, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return g_strdup(host);
}

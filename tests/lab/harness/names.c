/* Preloaded into a program, this resolves every name under lab.test to the loopback address. */
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>

typedef int Resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

static int resolve_in_lab(const char *name, const char *service, const struct addrinfo *hints,
                          struct addrinfo **found)
{
    Resolver *resolve = (Resolver *)dlsym(RTLD_NEXT, "getaddrinfo");

    return resolve(name && strstr(name, ".lab.test") ? "127.0.0.1" : name, service, hints, found);
}

Resolver getaddrinfo __attribute__((alias("resolve_in_lab")));

#include "virt/transport.h"

#include "base/loopback.h"
#include "virt/connection.h"

#include <string.h>

bool transport_uri_is_private(const char *uri)
{
    static const char *const private[] = {"+tls", "+ssh", "+libssh", "+libssh2", "+unix", NULL};
    const char *scheme = g_uri_peek_scheme(uri);
    g_autofree char *host = virt_uri_host(uri);

    if (!scheme)
        return false;

    /* With no transport, libvirt uses TLS to a host and a Unix socket without one. */
    const char *transport = strchr(scheme, '+');
    if (!transport || g_strv_contains(private, transport))
        return true;
    return g_str_equal(transport, "+tcp") && host && loopback_is_host(host);
}

/* The agent has no permission to read the files, so it checks only that they exist. */
bool transport_has_certificates(const char *folder)
{
    static const char *const files[] = {"ca-cert.pem", "server-cert.pem", "server-key.pem",
                                        "client-cert.pem", "client-key.pem"};

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(folder, files[i], NULL);

        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return false;
    }
    return true;
}

bool transport_choose(MigrationTls setting, bool qemu_tls, const char *peer_uri,
                      MigrationTransport *transport, GError **error)
{
    if (setting == MIGRATION_TLS_NEVER)
        *transport = TRANSPORT_PLAIN;
    else if (setting == MIGRATION_TLS_ALWAYS || qemu_tls)
        *transport = TRANSPORT_TLS;
    else
        *transport = TRANSPORT_TUNNEL;
    return *transport != TRANSPORT_TUNNEL || transport_uri_is_private(peer_uri) ||
           error_set(error, ERROR_REFUSED,
                     "the guest's memory would cross the network in the clear, because %s is not "
                     "encrypted; give the target a qemu+tls or qemu+ssh peer_uri, or give QEMU "
                     "certificates on both hosts, or set migration.tls to false if the network is "
                     "trusted",
                     peer_uri);
}

/* The configuration files that `placerctl init` writes. */
#include "cli/init/site.h"

#include "base/text.h"
#include "base/units.h"
#include "base/yaml_writer.h"

/* Appends a line that ends in a YAML value, which is quoted if needed. */
static void add_line(GString *out, const char *start, const char *value)
{
    g_string_append(out, start);
    yaml_write_string(&(YamlWriter){.out = out}, value);
    g_string_append_c(out, '\n');
}

static void add_listen(GString *out, const Site *site)
{
    const char *host =
        g_hostname_is_ip_address(site->address_host) ? site->address_host : "0.0.0.0";
    bool bracket = strchr(host, ':') != NULL;
    g_autofree char *listen =
        g_strdup_printf("%s%s%s:%d", bracket ? "[" : "", host, bracket ? "]" : "", site->port);

    g_string_append(out, "\n# Where agents connect.\n");
    add_line(out, "listen: ", listen);
}

static void add_storage(GString *out, const Site *site)
{
    g_string_append(out, "\n# A disk under these paths, or in these pools, is the same disk on "
                         "every host.\n# A guest with any other disk stays put.\n");
    g_string_append(out, "shared_storage:\n");
    for (GStrv entry = site->shared_storage; entry && *entry; entry++)
        add_line(out, "  - ", *entry);
    if (site->other_storage)
        g_string_append(out, "  # Guests have disks here too. Uncomment those that are shared.\n");
    else if (!site->shared_storage)
        g_string_append(out, "  #- /srv/images\n");
    for (GStrv entry = site->other_storage; entry && *entry; entry++)
        add_line(out, "  #- ", *entry);
}

/* Guesses how other hosts reach a host with a local URI, by imitating a remote host's URI. */
static char *guess_peer_uri(const Site *site, const SiteHost *host)
{
    if (host->uri_host || strchr(host->uri, '?'))
        return NULL;

    for (unsigned i = 0; i < site->hosts->len; i++) {
        const SiteHost *other = site->hosts->pdata[i];
        g_autoptr(GUri) like = g_uri_parse(other->uri, G_URI_FLAGS_ENCODED, NULL);
        if (like && g_uri_get_host(like) && *g_uri_get_host(like))
            return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(like), g_uri_get_userinfo(like),
                              host->survey.hostname, g_uri_get_port(like), g_uri_get_path(like),
                              NULL, NULL);
    }
    return NULL;
}

static void add_host(GString *out, const Site *site, const SiteHost *host)
{
    const HostFacts *facts = host->survey.facts;
    g_autofree char *model = text_printable(facts->cpu.model ? facts->cpu.model : "unknown model");
    g_autofree char *peer_uri = guess_peer_uri(site, host);

    g_string_append_printf(out, "  # %d threads (%s), %s\n", facts->cpus, model,
                           units_size(facts->memory_bytes).text);
    add_line(out, "  - name: ", host->name);
    add_line(out, "    uri: ", host->uri);
    if (peer_uri) {
        g_string_append(out, "    # How the other hosts reach it. This is a guess.\n");
        add_line(out, "    peer_uri: ", peer_uri);
    }
}

GString *site_daemon_config(const Site *site)
{
    GString *out = g_string_new(
        "# placerd's configuration; see placerd.yaml(5). Check it with `placerd --check`, and "
        "apply\n"
        "# it with `systemctl reload placerd`.\n"
        "\n"
        "# dry-run only proposes, approve waits for `placerctl approve`, and active acts.\n"
        "mode: dry-run\n");

    add_listen(out, site);
    g_string_append(out, "\n"
                         "# The dashboard and /metrics. Whoever can connect reads them, with no "
                         "authentication.\n"
                         "#http: 127.0.0.1:7448\n"
                         "\n"
                         "tls:\n"
                         "  ca: /etc/placerd/pki/ca.pem\n"
                         "  crl: /etc/placerd/pki/crl.pem\n"
                         "  cert: /etc/placerd/pki/daemon.pem\n"
                         "  key: /etc/placerd/pki/daemon.key\n");
    add_storage(out, site);
    g_string_append(out, "\nhosts:\n");
    for (unsigned i = 0; i < site->hosts->len; i++)
        add_host(out, site, site->hosts->pdata[i]);
    g_string_append(out,
                    "\n"
                    "# These are the defaults. A host is overloaded when its mean over the window "
                    "is above `high`.\n"
                    "#thresholds:\n"
                    "#  cpu: {low: 30%, high: 80%}\n"
                    "#  memory: {low: 30%, high: 90%}\n"
                    "#window: 5m\n"
                    "\n"
                    "# This many hosts may be lost, and their guests still fit on the rest.\n"
                    "#failover: 1\n");
    return out;
}

GString *site_agent_config(const Site *site, const SiteHost *host)
{
    GString *out = g_string_new("# placer-agent's configuration; see placer-agent.yaml(5).\n\n");

    add_line(out, "name: ", host->name);
    add_line(out, "daemon: ", site->address);
    add_line(out, "uri: ", host->uri_host ? "qemu:///system" : host->uri);
    g_string_append(out, "\n"
                         "tls:\n"
                         "  ca: /etc/placerd/pki/ca.pem\n"
                         "  cert: /etc/placerd/pki/agent.pem\n"
                         "  key: /etc/placerd/pki/agent.key\n");
    return out;
}

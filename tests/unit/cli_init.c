/* Tests how `placerctl init` finds shared storage and peer URIs. */
#include "base/strings.h"
#include "cli/init/site.h"
#include "tests/unit/suite.h"

#define NFS(name, server)                                                                          \
    "<pool type='netfs'><name>" name "</name><source><host name='" server "'/>"                    \
    "<dir path='/export'/></source><target><path>/srv/" name "</path></target></pool>"
#define RBD                                                                                        \
    "<pool type='rbd'><name>ceph</name><source><host name='mon'/><name>vms</name></source></pool>"

static SiteHost *add_host(Site *site, const char *name, const char *uri)
{
    SiteHost *host = g_new0(SiteHost, 1);

    host->name = g_strdup(name);
    host->uri = g_strdup(uri);
    host->uri_host = virt_uri_host(uri);
    host->survey.facts = host_facts_new();
    host->survey.hostname = g_strconcat(name, ".example", NULL);
    host->vms = g_ptr_array_new_with_free_func((GDestroyNotify)vm_spec_unref);
    host->pools = g_ptr_array_new_with_free_func((GDestroyNotify)network_pool_free);
    g_ptr_array_add(site->hosts, host);
    return host;
}

static Site empty_site(void)
{
    return (Site){.address_host = g_strdup("control"),
                  .port = 7447,
                  .hosts = g_ptr_array_new_with_free_func(site_host_free)};
}

static void add_vm(SiteHost *host, const char *disk)
{
    VmSpec *spec = vm_spec_new("guest");

    strings_add(&spec->needs.disks, disk);
    g_ptr_array_add(host->vms, spec);
}

START_TEST(a_local_pool_is_no_network_pool)
{
    ck_assert_ptr_null(network_pool_parse(
        "<pool type='dir'><name>default</name><target><path>/srv</path></target></pool>"));
    ck_assert_ptr_null(network_pool_parse("not XML"));
}
END_TEST

START_TEST(only_what_every_host_has_from_one_server_is_shared)
{
    g_auto(Site) site = empty_site();
    SiteHost *h1 = add_host(&site, "h1", "qemu+tls://h1/system");
    SiteHost *h2 = add_host(&site, "h2", "qemu+tls://h2/system");
    const char *const first[] = {NFS("both", "nas"), NFS("own", "nas1"), NFS("one", "nas"), RBD};
    const char *const second[] = {RBD, NFS("own", "nas2"), NFS("both", "nas")};

    for (size_t n = 0; n < G_N_ELEMENTS(first); n++)
        g_ptr_array_add(h1->pools, network_pool_parse(first[n]));
    for (size_t n = 0; n < G_N_ELEMENTS(second); n++)
        g_ptr_array_add(h2->pools, network_pool_parse(second[n]));
    add_vm(h1, "/srv/both/a.img");
    add_vm(h1, "/srv/own/b.img");
    add_vm(h2, "/srv/own/c.img");
    site_find_storage(&site);

    g_autoptr(GString) config = site_daemon_config(&site);
    assert_contains(config->str,
                    "shared_storage:\n"
                    "  - /srv/both\n"
                    "  - \"pool:both\"\n"
                    "  - \"pool:ceph\"\n"
                    "  # Guests have disks here too. Uncomment those that are shared.\n"
                    "  #- /srv/own\n\n");
}
END_TEST

START_TEST(a_local_host_is_reached_by_the_others_as_they_are_by_placerd)
{
    g_auto(Site) site = empty_site();

    add_host(&site, "h1", "qemu:///system");
    add_host(&site, "h2", "qemu+ssh://root@h2:2222/system");

    g_autoptr(GString) config = site_daemon_config(&site);
    const char *peer_uri = strstr(config->str, "peer_uri:");
    assert_contains(config->str, "qemu+ssh://root@h1.example:2222/system");
    ck_assert_ptr_null(strstr(peer_uri + 1, "peer_uri:"));
}
END_TEST

SUITE(cli_init, a_local_pool_is_no_network_pool, only_what_every_host_has_from_one_server_is_shared,
      a_local_host_is_reached_by_the_others_as_they_are_by_placerd)

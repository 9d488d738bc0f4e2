/* What in a domain's XML, or on its host, keeps it from migrating or limits its targets. */
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"
#include "virt/blockers.h"
#include "virt/devices.h"
#include "virt/disks.h"
#include "virt/domain_xml.h"
#include "virt/file_systems.h"

#include <unistd.h>

#define DEVICES(xml) "<devices>" xml "</devices>"
#define FIXED_TSC "<clock><timer name='tsc' frequency='1'/></clock>"
#define REENLIGHTENMENT "<features><hyperv><reenlightenment state='on'/></hyperv></features>"
#define ARGUMENT                                                                                   \
    "<commandline xmlns='http://libvirt.org/schemas/domain/qemu/1.0'><arg "                        \
    "value='-x'/></commandline>"
#define LIST(member) #member, offsetof(VmNeeds, member)

static VmSpec *parse(const char *inside)
{
    g_autofree char *xml =
        g_strconcat("<domain><name>a</name><memory>1</memory>", inside, "</domain>", NULL);
    VmSpec *spec = domain_xml_parse(xml, strlen(xml), NULL);
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "domain", NULL);

    ck_assert_ptr_nonnull(spec);
    disks_read_other_paths(xmlDocGetRootElement(document), spec);
    return spec;
}

static char *join(GStrv list)
{
    return list ? g_strjoinv("|", list) : g_strdup("");
}

START_TEST(each_need_is_read)
{
    static const struct {
        const char *xml, *member;
        size_t offset;
        const char *begins; /* "" for an empty list */
    } cases[] = {
        {DEVICES("<video><model><acceleration accel3d='yes'/></model></video>"), LIST(blockers),
         "has 3D"},
        {DEVICES("<video><model><acceleration accel3d='no'/></model></video>"), LIST(blockers), ""},
        {DEVICES("<graphics><gl enable='yes'/></graphics>"), LIST(blockers), "has 3D"},
        {"<cpu migratable='off'/>", LIST(blockers), "has a CPU with migratable='off'"},
        {"<cpu migratable='off'/>" FIXED_TSC, LIST(blockers), ""},
        {ARGUMENT, LIST(blockers), "has a qemu:commandline"},
        {REENLIGHTENMENT, LIST(blockers), ""},
        {REENLIGHTENMENT, LIST(warnings), "has Hyper-V re-enlightenment"},
        {REENLIGHTENMENT FIXED_TSC, LIST(warnings), ""},
        {DEVICES("<hostdev type='pci'/>"), LIST(likely_blockers), "has a passthrough PCI device"},
        {DEVICES("<hostdev type='mdev'/>"), LIST(likely_blockers), "has a passthrough mediated"},
        {DEVICES("<interface type='hostdev'/>"), LIST(likely_blockers),
         "has a passthrough network"},
        {DEVICES("<filesystem><driver type='virtiofs'/></filesystem>"), LIST(likely_blockers),
         "has a virtiofs share"},
        {DEVICES("<filesystem><driver type='virtiofs'/><source dir='/a/../d'/></filesystem>"),
         LIST(disks), "/d"},
        {"<os><kernel>/k</kernel><initrd>/i</initrd></os>", LIST(disks), "/k|/i"},
        {"<sysinfo type='fwcfg'><entry file='/f'/></sysinfo>", LIST(disks), "/f"},
        {DEVICES("<disk><source protocol='nbd'><host socket='/s'/></source></disk>"), LIST(disks),
         "/s"},
        {DEVICES("<graphics><listen type='address' address='2001:DB8:0::1'/></graphics>"),
         LIST(addresses), "2001:db8::1"},
        {DEVICES("<graphics listen='192.0.2.1'/>"), LIST(addresses), "192.0.2.1"},
        {DEVICES(
             "<graphics listen='0.0.0.0'/><graphics listen='::'/><graphics listen='127.0.0.2'/>"),
         LIST(addresses), ""},
        {DEVICES("<serial type='tcp'><source mode='bind' host='h1.example'/></serial>"),
         LIST(addresses), "h1.example"},
        {DEVICES("<serial type='tcp'><source mode='connect' host='192.0.2.1'/></serial>"),
         LIST(addresses), ""},
        {DEVICES("<graphics><listen type='network' network='admin'/></graphics>"), LIST(networks),
         "admin"},
        {DEVICES("<interface><filterref filter='clean-traffic'/></interface>"), LIST(nwfilters),
         "clean-traffic"},
        {DEVICES("<disk><source><auth><secret usage='Ceph'/></auth></source></disk>"
                 "<tpm><backend><encryption secret='AB-CD'/></backend></tpm>"),
         LIST(secrets), "Ceph|ab-cd"},
        {DEVICES(
             "<hostdev type='pci'><source><address bus='0x3b' slot='0' function='0x2'/></source>"
             "<address bus='1'/></hostdev>"),
         LIST(vfio_devices), "0000:3b:00.2"},
        {DEVICES("<hostdev type='mdev'><source><address uuid='AB'/></source></hostdev>"),
         LIST(vfio_devices), "ab"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(VmSpec) spec = parse(cases[i].xml);
        g_autofree char *found = join(G_STRUCT_MEMBER(GStrv, &spec->needs, cases[i].offset));

        ck_assert_msg(*cases[i].begins ? g_str_has_prefix(found, cases[i].begins) : !*found,
                      "%s has %s \"%s\"", cases[i].xml, cases[i].member, found);
    }
}
END_TEST

START_TEST(a_new_vm_may_boot_a_kernel_that_each_host_has)
{
    static const char xml[] =
        "<domain><name>a</name><memory>1</memory><os><kernel>/k</kernel></os></domain>";
    g_autoptr(VmSpec) spec = domain_xml_parse(xml, strlen(xml), NULL);

    ck_assert_ptr_null(spec->needs.disks);
}
END_TEST

START_TEST(a_stopped_vm_keeps_its_uefi_variables_in_reach)
{
    static const char *const cases[][2] = {
        {"<domain><os firmware='efi'/></domain>", "has UEFI variables"},
        {"<domain><os firmware='efi'><nvram template='/t'/></os></domain>", "has UEFI variables"},
        {"<domain><os firmware='efi'><nvram>/vars</nvram></os></domain>", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(xmlDoc) document = xml_parse(cases[i][0], strlen(cases[i][0]), "domain", NULL);
        g_autoptr(VmSpec) spec = vm_spec_new("a");

        blockers_read_stopped(xmlDocGetRootElement(document), spec);
        if (cases[i][1])
            assert_contains(spec->needs.blockers[0], cases[i][1]);
        else
            ck_assert_ptr_null(spec->needs.blockers);
    }
}
END_TEST

static void add_device(const char *sys, const char *device, const char *link, const char *target)
{
    g_autofree char *folder = g_build_filename(sys, "bus", device, NULL);
    g_autofree char *path = g_build_filename(folder, link, NULL);
    g_autofree char *modalias = g_build_filename(folder, "modalias", NULL);

    g_mkdir_with_parents(folder, 0700);
    ck_assert_int_eq(symlink(target, path), 0);
    ck_assert(g_file_set_contents(modalias, "pci:v15B3d101E\n", -1, NULL));
}

START_TEST(a_host_offers_only_the_devices_that_are_set_aside_for_vms)
{
    g_autoptr(Site) sys = site_new();

    add_device(sys, "pci/devices/0000:3b:00.0", "driver", "../drivers/mlx5_core");
    add_device(sys, "pci/devices/0000:3b:00.2", "driver", "../drivers/mlx5_vfio_pci");
    add_device(sys, "mdev/devices/ab", "mdev_type", "../types/gpu-2q");

    g_auto(GStrv) devices = devices_list_vfio(sys);
    g_autofree char *found = join(devices);
    ck_assert_str_eq(found, "0000:3b:00.2 pci:v15B3d101E|ab gpu-2q");
}
END_TEST

START_TEST(a_writable_file_needs_a_file_system_that_libvirt_counts_as_shared)
{
    static const struct {
        const char *type, *flags;
        bool blocked;
    } cases[] = {
        {"fuse.glusterfs", "", false},
        {"fuse.moosefs", "", true},
        {"ext4", "<shareable/>", true},
        {"ext4", "<readonly/>", false},
    };
    g_autoptr(Site) folder = site_new();
    g_autofree char *mounts = g_build_filename(folder, "mounts", NULL);
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(Settings) nothing_shared = settings_new();
    strings_add(&settings->shared_storage, "/");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *table =
            g_strdup_printf("a %s %s rw 0 0\nb / ext4 rw 0 0\n", folder, cases[i].type);
        g_autofree char *xml =
            g_strdup_printf(DEVICES("<disk><source file='%s/private/a.img'/>%s</disk><disk><source "
                                    "dev='/dev/null'/></disk>"),
                            folder, cases[i].flags);
        g_autoptr(VmSpec) spec = parse(xml);

        ck_assert(g_file_set_contents(mounts, table, -1, NULL));
        file_systems_add_blocker(mounts, nothing_shared, spec);
        ck_assert_ptr_null(spec->needs.likely_blockers);
        file_systems_add_blocker(mounts, settings, spec);
        ck_assert_msg((spec->needs.likely_blockers != NULL) == cases[i].blocked, "case %zu", i);
    }
}
END_TEST

SUITE(virt_blockers, each_need_is_read, a_new_vm_may_boot_a_kernel_that_each_host_has,
      a_stopped_vm_keeps_its_uefi_variables_in_reach,
      a_host_offers_only_the_devices_that_are_set_aside_for_vms,
      a_writable_file_needs_a_file_system_that_libvirt_counts_as_shared)

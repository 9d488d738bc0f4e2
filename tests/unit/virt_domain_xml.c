/* Tests reading and amending domain XML: needs, blockers, disks, networks and metadata. */
#include "suite.h"

#include "base/units.h"
#include "model/rule.h"
#include "tests/unit/daemon_site.h"
#include "virt/disks.h"
#include "virt/domain_xml.h"
#include "virt/metadata.h"
#include "virt/networks.h"

#include <unistd.h>

#define HEAD "<domain type='kvm'><name>vm</name><memory>1024</memory>"
#define DEVICES(xml) HEAD "<devices>" xml "</devices></domain>"
#define TAGGED(attributes, xml)                                                                    \
    HEAD "<metadata><p:vm xmlns:p='" METADATA_NAMESPACE "' " attributes ">" xml                    \
         "</p:vm></metadata></domain>"

static VmSpec *parse(const char *xml)
{
    g_autoptr(GError) error = NULL;
    VmSpec *spec = domain_xml_parse(xml, strlen(xml), &error);
    ck_assert_msg(spec, "%s", error->message);
    return spec;
}

static void assert_list(GStrv list, const char *expected)
{
    g_autofree char *joined = list ? g_strjoinv("|", list) : g_strdup("");
    ck_assert_str_eq(joined, expected);
}

START_TEST(a_whole_domain_is_read)
{
    g_autoptr(VmSpec) spec =
        parse("\xef\xbb\xbf<?xml version='1.0'?>\r\n<domain type='kvm' id='3'>\r\n"
              "<name>wéb &amp; 1</name><uuid>0A1B2C3D000040008000ABCDEF012345</uuid>"
              "<memory unit='GiB'> 8 </memory><currentMemory unit='GiB'>2</currentMemory>"
              "<vcpu current='4' cpuset='0-3'>16</vcpu>"
              "<cputune><vcpupin vcpu='0' cpuset='8-11,^40'/></cputune>"
              "<memoryBacking><hugepages><page size='2' unit='M'/></hugepages></memoryBacking>"
              "<os><type arch='x86_64' machine='pc-q35-7.2'>hvm</type></os>"
              "<cpu mode='custom'><model>Skylake-Server</model><vendor>Intel</vendor>"
              "<feature policy='require' name='vmx'/><feature policy='disable' name='hle'/>"
              "<feature name='aes'/></cpu><devices>"
              "<disk type='file'><source file='/srv/images/../local/a'/>"
              "<backingStore type='file'><source file='/srv/base'/></backingStore></disk>"
              "<disk type='block'><source dev='/dev/vg/b'><dataStore type='file'>"
              "<source file='/srv/data'/></dataStore></source></disk>"
              "<disk type='network'><source protocol='rbd' name='pool/c'/></disk>"
              "<disk type='volume'><source pool='fast' volume='d'/></disk>"
              "<disk type='file' device='cdrom'/>"
              "<interface type='bridge'><source network='lan' bridge='virbr7'/></interface>"
              "<interface type='bridge'><source bridge='br0'/></interface>"
              "<interface type='direct'><source dev='eno1'/></interface></devices></domain>");
    ck_assert_str_eq(spec->name, "wéb & 1");
    ck_assert_str_eq(spec->uuid, "0a1b2c3d-0000-4000-8000-abcdef012345");
    ck_assert_int_eq(spec->memory_bytes, 8 * GIB);
    ck_assert_int_eq(spec->vcpus, 4);
    const VmNeeds *needs = &spec->needs;
    ck_assert_int_eq(needs->min_cpus, 12);
    ck_assert_int_eq(needs->hugepage_bytes, 2 * MIB);
    ck_assert_str_eq(needs->machine, "pc-q35-7.2");
    ck_assert_int_eq(needs->cpu_mode, CPU_MODE_FEATURES);
    assert_list(needs->cpu.features, "aes|vmx");
    assert_list(needs->disks, "/srv/local/a|/srv/base|/dev/vg/b|/srv/data");
    assert_list(needs->pools, "fast");
    assert_list(needs->networks, "lan");
    assert_list(needs->bridges, "br0|eno1");
    assert_list(needs->blockers, "");
}
END_TEST

#define PIN(vcpu, threads) "<vcpupin vcpu='" #vcpu "' cpuset='" threads "'/>"

START_TEST(only_threads_that_a_vm_can_fill_are_exclusive)
{
    static const struct {
        const char *xml;
        const char *pinned;
        int min_cpus;
    } cases[] = {
        {"<vcpu>2</vcpu>", NULL, 0},
        {"<vcpu cpuset='2-63'>2</vcpu>", NULL, 64},
        {"<vcpu cpuset='62-65,^63'>3</vcpu>", "62,64-65", 66},
        {"<vcpu>2</vcpu><cputune>" PIN(0, "34") PIN(1, "2") "</cputune>", "2,34", 35},
        {"<vcpu>2</vcpu><cputune>" PIN(0, "2,34") PIN(1, "2,34") "</cputune>", "2,34", 35},
        {"<vcpu>2</vcpu><cputune>" PIN(0, "0-15") PIN(1, "0-15") "</cputune>", NULL, 16},
        {"<vcpu cpuset='8-15'>4</vcpu><cputune>" PIN(0, "3") "</cputune>", "3", 16},
        {"<vcpu cpuset='0'>1</vcpu><cputune>" PIN(0, "3") "</cputune>", "3", 4},
        {"<vcpu>1</vcpu><cputune><emulatorpin cpuset='0'/></cputune>", NULL, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *xml =
            g_strdup_printf("<domain><name>a</name><memory>1</memory>%s</domain>", cases[i].xml);
        g_autoptr(VmSpec) spec = parse(xml);
        ck_assert_pstr_eq(spec->needs.pinned, cases[i].pinned);
        ck_assert_int_eq(spec->needs.min_cpus, cases[i].min_cpus);
    }
}
END_TEST

START_TEST(bindings_to_threads_and_nodes_are_read)
{
    static const struct {
        const char *xml, *threads, *nodes;
        bool strictly;
    } cases[] = {
        {"<numatune><memory mode='strict' placement='auto'/></numatune>", NULL, NULL, false},
        {"<vcpu cpuset='0-3,^2'>2</vcpu><cputune><vcpupin vcpu='0' cpuset='8'/>"
         "<emulatorpin cpuset='9'/><iothreadpin iothread='1' cpuset='20'/></cputune>",
         "0-1,3,8-9,20", NULL, false},
        {"<numatune><memory nodeset='1-3,^2'/></numatune>", NULL, "1,3", true},
        {"<numatune><memory mode='preferred' nodeset='1'/></numatune>", NULL, "1", false},
        {"<numatune><memnode cellid='0' mode='strict' nodeset='2'/></numatune>"
         "<devices><memory model='dimm'><source><nodemask>5</nodemask></source></memory></devices>",
         NULL, "2,5", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *xml = g_strconcat(HEAD, cases[i].xml, "</domain>", NULL);
        g_autoptr(VmSpec) spec = parse(xml);
        ck_assert_pstr_eq(spec->needs.bound_threads, cases[i].threads);
        ck_assert_pstr_eq(spec->needs.bound_nodes, cases[i].nodes);
        ck_assert_int_eq(spec->needs.bound_strictly, cases[i].strictly);
    }
}
END_TEST

START_TEST(memory_has_libvirts_units)
{
    static const struct {
        const char *xml;
        int64_t bytes;
    } cases[] = {
        {"<memory>3</memory>", 3 * KIB},
        {"<memory unit='bytes'>3</memory>", 3},
        {"<memory unit='MB'>3</memory>", 3000000},
        {"<memory unit='g'>3</memory>", 3 * GIB},
        {"<cpu><numa><cell memory='1' unit='GiB'/><cell memory='1024'/></numa></cpu>", GIB + MIB},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *xml =
            g_strconcat("<domain><name>a</name>", cases[i].xml, "</domain>", NULL);
        g_autoptr(VmSpec) spec = parse(xml);
        ck_assert_int_eq(spec->memory_bytes, cases[i].bytes);
    }
}
END_TEST

START_TEST(blockers_are_named)
{
    static const char *const cases[][2] = {
        {DEVICES("<hostdev type='usb'/>"), "has a passthrough USB device"},
        {DEVICES("<hostdev type='scsi'/>"), "has a passthrough device"},
        {DEVICES("<serial type='dev'/>"), "has a passthrough device"},
        {DEVICES("<serial type='pty'/>"), ""},
        {DEVICES("<tpm><backend type='passthrough'/></tpm>"), "has a passthrough TPM"},
        {DEVICES("<tpm><backend type='emulator'/></tpm>"), ""},
        {DEVICES("<filesystem/>"), "shares a directory with its host"},
        {DEVICES("<shmem role='peer'/>"), "shares memory with other guests"},
        {DEVICES("<shmem role='master'/>"), ""},
        {DEVICES("<memory model='nvdimm'/>"), "has persistent memory"},
        {DEVICES("<disk type='vhostuser'/>"), "has a vhost-user disk"},
        {DEVICES("<disk><transient/></disk>"), "has a transient disk"},
        {DEVICES("<disk><source><reservations/></source></disk>"),
         "uses SCSI persistent reservations"},
        {DEVICES("<memory model='sgx-epc'/>"), "has encrypted memory"},
        {DEVICES("<disk><mirror/></disk>"), "has a block job running"},
        {HEAD "<launchSecurity type='sev'/></domain>", "has encrypted memory"},
        {HEAD "<cpu><feature policy='require' name='invtsc'/></cpu></domain>",
         "uses invtsc with no fixed TSC frequency"},
        {HEAD "<cpu><feature policy='require' name='invtsc'/></cpu>"
              "<clock><timer name='tsc' frequency='1'/></clock></domain>",
         ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(VmSpec) spec = parse(cases[i][0]);
        assert_list(spec->needs.blockers, cases[i][1]);
    }
}
END_TEST

START_TEST(bad_xml_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"", "XML"},
        {"name: vm", "line 1: not well-formed XML"},
        {"<domain>\n<name>a</nome>\n</domain>", "line 2: not well-formed XML: Opening and ending"},
        {"<network/>", "expected <domain>, not <network>"},
        {"<!DOCTYPE domain [<!ENTITY a 'b'>]><domain><name>&a;</name></domain>", "DOCTYPE"},
        {"<domain><memory>1</memory></domain>", "no <name>"},
        {"<domain><name>a</name></domain>", "no <memory>"},
        {"<domain><name>a</name>\n<memory>8GiB</memory></domain>", "line 2: <memory>: expected"},
        {"<domain><name>a</name><memory unit='T'>99999999999</memory></domain>", "from 1 to 1024"},
        {"<domain><name>a</name><memory unit='gigs'>1</memory></domain>", "not \"gigs\""},
        {HEAD "<vcpu>0</vcpu></domain>", "<vcpu>: expected"},
        {HEAD "<uuid>12</uuid></domain>", "32 hexadecimal digits"},
        {TAGGED("movable='nevr'", ""), "movable \"nevr\" is not one of always, drain-only, never"},
        {TAGGED("moveable='never'", ""), "no attribute \"moveable\""},
        {TAGGED("priority='high'", ""), "a whole number from -1000000 to 1000000, not \"high\""},
        {TAGGED("priority='1.5'", ""), "expected a priority"},
        {TAGGED("priority='-1000001'", ""), "expected a priority"},
        {TAGGED("", "<tags/>"), "<tags> does not belong"},
        {TAGGED("", "<rule name='a'/>"), "needs a name and a type"},
        {TAGGED("", "<rule name='a' type='only-on'/>"), "needs a <host> or <label>"},
        {TAGGED("", "<rule name='a' type='only-on'><label>r=1</label><label>r=2</label></rule>"),
         "no host can have both r=1 and r=2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(domain_xml_parse(cases[i][0], strlen(cases[i][0]), &error));
        ck_assert_int_eq(error->code, ERROR_INVALID);
        assert_contains(error->message, cases[i][1]);
    }
}
END_TEST

START_TEST(metadata_survives_libvirt)
{
    g_autoptr(VmSpec) written = parse(
        TAGGED("movable='drain-only' template='a&apos;b' network='10MiB/s' priority=' -5 '",
               "<p:tag>&lt;x&gt;</p:tag><tag> 数据 </tag><tag>数据</tag>"
               "<rule name='db' type='apart' hard='false' across='rack' yield_on_drain='true'/>"
               "<rule name='on' type='only-on'><host>h*</host><label>a=b</label>"
               "<label>ab=c</label></rule>"));
    g_autoptr(virConnect) connection = virt_open("test:///default", VIRT_READ_WRITE, NULL);
    g_autoptr(virDomain) domain = virDomainLookupByName(connection, "test");
    ck_assert(metadata_store(domain, VIR_DOMAIN_AFFECT_LIVE, written, NULL));

    g_autoptr(VmSpec) read = domain_xml_inspect(domain, NULL);
    g_autofree char *xml = metadata_format(read);
    ck_assert_str_eq(
        xml, "<vm movable='drain-only' template='a&apos;b' network='10MiB/s' priority='-5'>"
             "<tag>&lt;x&gt;</tag><tag>数据</tag>"
             "<rule name='db' type='apart' hard='false' yield_on_drain='true' across='rack'></rule>"
             "<rule name='on' type='only-on'><host>h*</host><label>a=b</label>"
             "<label>ab=c</label></rule></vm>");

    ck_assert_int_eq(virDomainSetMetadata(domain, VIR_DOMAIN_METADATA_ELEMENT, "<vm movable='no'/>",
                                          "p", METADATA_NAMESPACE, VIR_DOMAIN_AFFECT_LIVE),
                     0);
    g_autoptr(VmSpec) mistaken = domain_xml_inspect(domain, NULL);
    assert_contains(mistaken->needs.blockers[0], "has a mistake in its placerd metadata (movable");
}
END_TEST

START_TEST(a_volume_counts_by_its_path)
{
    g_autoptr(virConnect) connection = virt_open("test:///default", VIRT_READ_WRITE, NULL);
    virStoragePool *pool = virStoragePoolLookupByName(connection, "default-pool");
    virStorageVolFree(
        virStorageVolCreateXML(pool, "<volume><name>v</name><capacity>1</capacity></volume>", 0));
    virStoragePoolFree(pool);
    g_autoptr(virDomain) domain = virDomainDefineXML(
        connection, "<domain type='test'><name>vm</name><memory>1024</memory>"
                    "<os><type>hvm</type></os><devices>"
                    "<disk type='volume'><source pool='default-pool' volume='v'/>"
                    "<target dev='vda'/></disk>"
                    "<disk type='volume'><source pool='default-pool' volume='lost'/>"
                    "<target dev='vdb'/></disk></devices></domain>");
    g_autoptr(VmSpec) spec = domain_xml_inspect(domain, NULL);
    assert_list(spec->needs.disks, "/default-pool/v");
    assert_list(spec->needs.blockers, "has a disk that its storage pool cannot find");
    assert_list(spec->exclusive_disks,
                "pool:default-pool/v|pool:default-pool/lost|/default-pool/v");

    g_autoptr(VmSpec) by_path = parse(DEVICES("<disk><source file='/default-pool/v'/></disk>"));
    disks_add_aliases(connection, "/dev", by_path);
    assert_list(by_path->exclusive_disks, "/default-pool/v|pool:default-pool/v");
}
END_TEST

START_TEST(too_many_disks_are_refused)
{
    g_autoptr(GString) disks = g_string_new(NULL);
    for (int i = 0; i <= DOMAIN_XML_MAX_DISKS; i++)
        g_string_append_printf(disks, "<disk><source file='/%d'/></disk>", i);
    g_autofree char *xml = g_strdup_printf(DEVICES("%s"), disks->str);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(domain_xml_parse(xml, strlen(xml), &error));
    assert_contains(error->message, "more disks than the limit of 512");
}
END_TEST

START_TEST(a_device_is_known_by_all_its_persistent_names)
{
    static const char *const links[][2] = {{"mapper/my--vg-db--1", "../dm-3"},
                                           {"my-vg/db-1", "../dm-3"},
                                           {"disk/by-id/dm-uuid-x", "../../dm-3"},
                                           {"mapper/other", "../dm-4"}};
    g_autoptr(Site) devices = site_new();
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        g_autofree char *link = g_build_filename(devices, links[i][0], NULL);
        g_autofree char *folder = g_path_get_dirname(link);
        g_autofree char *node = g_build_filename(folder, links[i][1], NULL);
        g_mkdir_with_parents(folder, 0700);
        ck_assert(g_file_test(node, G_FILE_TEST_EXISTS) || g_file_set_contents(node, "", 0, NULL));
        ck_assert_int_eq(symlink(links[i][1], link), 0);
    }
    g_autofree char *xml =
        g_strdup_printf(DEVICES("<disk><source dev='%s/disk/by-id/dm-uuid-x'/></disk>"), devices);
    g_autofree char *expected = g_strdup_printf(
        "%s/disk/by-id/dm-uuid-x|%s/mapper/my--vg-db--1|%s/my-vg/db-1", devices, devices, devices);
    g_autoptr(VmSpec) spec = parse(xml);
    disks_add_aliases(NULL, devices, spec);
    assert_list(spec->exclusive_disks, expected);
}
END_TEST

START_TEST(a_writable_disk_has_one_name_however_it_is_spelt)
{
    static const struct {
        const char *disk;
        const char *exclusive;
        const char *shareable;
    } cases[] = {
        {"><source file='/a/../b'/><backingStore><source file='/base'/></backingStore>", "/b", ""},
        {"><source dev='/dev/x'/><shareable/>", "", "/dev/x"},
        {"><source file='/a'/><readonly/>", "", ""},
        {"device='cdrom'><source file='/a.iso'/>", "", ""},
        {"><source protocol='nbd' name='/d'><host name='NAS'/></source>", "nbd://nas:10809/d", ""},
        {"><source protocol='nbd' name='d'><host name='nas' port='10809'/></source>",
         "nbd://nas:10809/d", ""},
        {"><source protocol='nbd'><host transport='unix' socket='/run/s'/></source>", "/run/s/",
         ""},
        {"><source protocol='rbd' name='p/i'><host name='m2'/><host name='m1'/></source>",
         "rbd:p/i", ""},
        {"><source protocol='iscsi' name='iqn.x'><host name='a'/></source>", "iscsi:iqn.x/0", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *xml = g_strdup_printf(DEVICES("<disk %s</disk>"), cases[i].disk);
        g_autoptr(VmSpec) spec = parse(xml);
        assert_list(spec->exclusive_disks, cases[i].exclusive);
        assert_list(spec->shareable_disks, cases[i].shareable);
    }
}
END_TEST

START_TEST(a_local_network_is_a_blocker_whatever_its_name)
{
    static const struct {
        const char *network;
        const char *source;
        const char *blocker;
    } cases[] = {
        {"<forward/><ip address='10.0.0.1'/>", "network='lan'", "is on the NAT network lan,"},
        {"", "network='lan'", "is on the isolated network lan,"},
        {"<forward mode='route'/><ip address='10.0.0.1'/>", "network='lan'", "the routed network"},
        {"<bridge name='virbr9'/>", "bridge='virbr9'", "is on the isolated network lan,"},
        {"<forward mode='bridge'/><bridge name='br0'/>", "network='lan'", NULL},
        {"<forward mode='bridge'/><bridge name='br0'/>", "bridge='br0'", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(virConnect) connection = virt_open("test:///default", VIRT_READ_WRITE, NULL);
        g_autofree char *network =
            g_strdup_printf("<network><name>lan</name>%s</network>", cases[i].network);
        g_autofree char *xml =
            g_strdup_printf(DEVICES("<interface><source %s/></interface>"), cases[i].source);
        ck_assert_int_eq(virNetworkFree(virNetworkDefineXML(connection, network)), 0);
        g_autoptr(GPtrArray) local = networks_list_local(connection);
        g_autoptr(VmSpec) spec = parse(xml);
        g_autoptr(VmSpec) tagged = vm_spec_copy(spec);
        tagged->movable_given = true;

        networks_add_blocker(local, spec);
        networks_add_blocker(local, tagged);
        assert_list(tagged->needs.blockers, "");
        if (cases[i].blocker)
            assert_contains(spec->needs.blockers ? spec->needs.blockers[0] : "", cases[i].blocker);
        else
            assert_list(spec->needs.blockers, "");
    }
}
END_TEST

START_TEST(amending_keeps_the_rest)
{
    const char *uuid = "0a1b2c3d-0000-4000-8000-abcdef012345";
    const char *const originals[] = {HEAD "</domain>", TAGGED("template='old'", "<tag>a</tag>")};
    for (size_t i = 0; i < G_N_ELEMENTS(originals); i++) {
        g_autofree char *xml = domain_xml_amend(originals[i], uuid, "<é&'\">", NULL);
        g_autoptr(VmSpec) spec = parse(xml);
        ck_assert_str_eq(spec->uuid, uuid);
        ck_assert_str_eq(spec->template_name, "<é&'\">");
        assert_list(spec->tags, i == 0 ? "" : "a");
    }
}
END_TEST

START_TEST(amending_adds_missing_mac_addresses)
{
    g_autofree char *xml =
        domain_xml_amend(DEVICES("<interface/><interface><mac type='static'/></interface>"
                                 "<interface><mac address='02:00:00:00:00:01'/></interface>"),
                         NULL, NULL, NULL);
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "domain", NULL);
    g_auto(GStrv) addresses = xml_texts(xmlDocGetRootElement(document), "//mac/@address");
    ck_assert_uint_eq(g_strv_length(addresses), 3);
    ck_assert(g_regex_match_simple("^52:54:00(:[0-9a-f]{2}){3}$", addresses[0], 0, 0));
    ck_assert_str_eq(addresses[2], "02:00:00:00:00:01");
}
END_TEST

SUITE(virt_domain_xml, a_whole_domain_is_read, only_threads_that_a_vm_can_fill_are_exclusive,
      bindings_to_threads_and_nodes_are_read, memory_has_libvirts_units, blockers_are_named,
      bad_xml_is_refused_with_its_cause, metadata_survives_libvirt, a_volume_counts_by_its_path,
      too_many_disks_are_refused, a_device_is_known_by_all_its_persistent_names,
      a_writable_disk_has_one_name_however_it_is_spelt,
      a_local_network_is_a_blocker_whatever_its_name, amending_keeps_the_rest,
      amending_adds_missing_mac_addresses)

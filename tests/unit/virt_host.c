/* Tests reading a host's facts, and the counters of the host and its VMs. */
#include "suite.h"

#include "base/units.h"
#include "model/hugepages.h"
#include "tests/unit/daemon_site.h"
#include "virt/host_facts.h"
#include "virt/stats.h"

#include <glib/gstdio.h>

#define NOW_S 1000

static virConnect *open_test_driver(void)
{
    return virt_open("test:///default", VIRT_READ_ONLY, NULL);
}

/* `fields` is "name=number ...", as `virsh domstats` prints them. */
static VmCounters read_vm(virConnect *connection, int state, int reason, const char *fields)
{
    g_autoptr(virDomain) domain = virDomainLookupByName(connection, "test");
    virDomainStatsRecord record = {.dom = domain};
    int capacity = 0;
    virTypedParamsAddInt(&record.params, &record.nparams, &capacity, "state.state", state);
    virTypedParamsAddInt(&record.params, &record.nparams, &capacity, "state.reason", reason);
    g_auto(GStrv) words = g_strsplit_set(fields, "= ", -1);
    for (char **word = words; *word; word += 2)
        virTypedParamsAddULLong(&record.params, &record.nparams, &capacity, word[0],
                                g_ascii_strtoull(word[1], NULL, 10));
    VmCounters vm = stats_read_vm(&record, NOW_S);
    virTypedParamsFree(record.params, record.nparams);
    return vm;
}

START_TEST(absent_counters_are_not_zero)
{
    g_autoptr(virConnect) connection = open_test_driver();
    VmCounters bare = read_vm(connection, VIR_DOMAIN_RUNNING, 0, "");
    ck_assert(bare.cpu_ns == -1 && bare.delay_ns == -1 && bare.resident_bytes == -1 &&
              bare.touched_bytes == -1);

    VmCounters full = read_vm(connection, VIR_DOMAIN_RUNNING, 0,
                              "cpu.time=0 vcpu.0.delay=5 vcpu.0.time=99 vcpu.7.delay=6 "
                              "balloon.rss=3 balloon.current=10 balloon.unused=8 "
                              "balloon.last-update=990");
    ck_assert_int_eq(full.cpu_ns, 0);
    ck_assert_int_eq(full.delay_ns, 11);
    ck_assert_int_eq(full.resident_bytes, 3 * KIB);
    ck_assert_int_eq(full.touched_bytes, 2 * KIB);
}
END_TEST

START_TEST(an_old_or_absurd_balloon_is_ignored)
{
    static const char *const cases[] = {
        "balloon.current=10 balloon.unused=8 balloon.last-update=900",
        "balloon.current=10 balloon.unused=8",
        "balloon.current=10 balloon.unused=11 balloon.last-update=999",
        "balloon.current=10 balloon.unused=9000000000000000000 balloon.last-update=999",
    };
    g_autoptr(virConnect) connection = open_test_driver();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_int_eq(read_vm(connection, VIR_DOMAIN_RUNNING, 0, cases[i]).touched_bytes, -1);
}
END_TEST

START_TEST(only_a_shut_off_domain_counts_as_stopped)
{
    static const int cases[][4] = {
        {VIR_DOMAIN_SHUTOFF, VIR_DOMAIN_SHUTOFF_MIGRATED, VM_STOPPED, false},
        {VIR_DOMAIN_SHUTDOWN, 0, VM_RUNNING, false},
        {VIR_DOMAIN_RUNNING, VIR_DOMAIN_RUNNING_MIGRATED, VM_RUNNING, false},
        {VIR_DOMAIN_CRASHED, 0, VM_PAUSED, false},
        {VIR_DOMAIN_PMSUSPENDED, 0, VM_PAUSED, false},
        {VIR_DOMAIN_PAUSED, VIR_DOMAIN_PAUSED_USER, VM_PAUSED, false},
        {VIR_DOMAIN_PAUSED, VIR_DOMAIN_PAUSED_MIGRATION, VM_PAUSED, true},
    };
    g_autoptr(virConnect) connection = open_test_driver();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        VmCounters vm = read_vm(connection, cases[i][0], cases[i][1], "");
        ck_assert_int_eq(vm.state, cases[i][2]);
        ck_assert_int_eq(vm.in_transit, cases[i][3]);
    }
}
END_TEST

START_TEST(a_kernel_with_no_pressure_files_gives_none)
{
    g_autoptr(virConnect) connection = open_test_driver();
    g_autofree char *proc = g_dir_make_tmp("proc-XXXXXX", NULL);
    g_autofree char *meminfo = g_build_filename(proc, "meminfo", NULL);
    ck_assert(g_file_set_contents(meminfo, "MemFree: 1 kB\nMemAvailable:   2048 kB\n", -1, NULL));
    HostCounters host = stats_read_host(connection, proc);
    g_unlink(meminfo);
    g_rmdir(proc);
    ck_assert_int_eq(host.memory_available_bytes, 2 * MIB);
    ck_assert_int_eq(host.cpu_stalled_us, -1);
}
END_TEST

static void write_file(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    ck_assert(g_mkdir_with_parents(parent, 0700) == 0 && g_file_set_contents(path, text, -1, NULL));
}

START_TEST(the_zfs_cache_is_available_memory_down_to_its_minimum)
{
    static const struct {
        int64_t size, expected;
    } cases[] = {{100 * GIB, 98 * GIB}, {GIB, 2 * GIB}};
    g_autoptr(virConnect) connection = open_test_driver();
    g_autoptr(Site) proc = site_new();
    write_file(proc, "meminfo", "MemAvailable:    2097152 kB\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf(
            "9 1 0x01 4 1088 5 6\nname     type data\nhdr_size 4    7\nc_min    4    4294967296\n"
            "size     4    %" G_GINT64_FORMAT "\nl2_size  4    9\n",
            cases[i].size);
        write_file(proc, "spl/kstat/zfs/arcstats", text);
        ck_assert_int_eq(stats_read_host(connection, proc).memory_available_bytes,
                         cases[i].expected);
    }
}
END_TEST

START_TEST(the_default_hugepage_is_the_kernels_and_not_the_smallest)
{
    static const HugepagePool pools[] = {{2 * MIB, GIB}, {GIB, 8 * GIB}};
    g_autoptr(Site) proc = site_new();
    g_autoptr(HostFacts) facts = host_facts_new();
    facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
    g_array_append_vals(facts->hugepages, pools, G_N_ELEMENTS(pools));
    write_file(proc, "meminfo", "HugePages_Total:   8\nHugepagesize:    1048576 kB\n");
    host_facts_read_kernel(proc, facts);
    ck_assert_int_eq(hugepages_find(facts, -1), 1);
}
END_TEST

START_TEST(files_beneath_a_missing_mount_are_not_storage)
{
    static const struct {
        const char *suffix; /* of the mount point */
        bool is_there;
    } cases[] = {{"", false}, {"/", false}, {"2", true}, {"/deeper", true}};
    g_autofree char *folder = g_dir_make_tmp("storage-XXXXXX", NULL);
    g_autofree char *fstab = g_build_filename(folder, "fstab", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf(
            "/dev/a / ext4 defaults 0 1\nnas:/b %s%s nfs nofail 0 0\n", folder, cases[i].suffix);
        ck_assert(g_file_set_contents(fstab, text, -1, NULL));
        g_auto(GStrv) present = host_facts_list_storage((const char *[]){folder, NULL}, fstab);
        ck_assert_int_eq(present != NULL, cases[i].is_there);
    }
    g_unlink(fstab);
    g_rmdir(folder);
}
END_TEST

START_TEST(capabilities_are_read_and_the_model_expanded)
{
    const char *xml =
        "<capabilities><host><cpu><arch>x86_64</arch><model>Nehalem</model><vendor>Intel</vendor>"
        "<microcode version='7'/><feature name='vmx'/>"
        "<pages unit='KiB' size='4'/><pages unit='KiB' size='2048'/></cpu><topology><cells>"
        "<cell><pages unit='KiB' size='4'>999</pages><pages unit='KiB' size='2048'>3</pages></cell>"
        "<cell><pages unit='KiB' size='2048'>2</pages></cell></cells></topology></host>"
        "<guest><arch name='x86_64'><machine canonical='pc-q35-7.2'>q35</machine>"
        "<domain type='qemu'/><domain type='kvm'/></arch></guest></capabilities>";
    g_autoptr(virConnect) connection = open_test_driver();
    g_autoptr(HostFacts) facts = host_facts_new();
    ck_assert(host_facts_read_capabilities(connection, xml, facts, NULL));

    g_autofree char *features = g_strjoinv(" ", facts->cpu.features);
    assert_contains(features, "sse4.1 sse4.2 ssse3");
    assert_contains(features, "vmx");
    g_autofree char *machines = g_strjoinv(" ", facts->machines);
    ck_assert_str_eq(machines, "q35 pc-q35-7.2");
    ck_assert_str_eq(facts->virt_types[1], "kvm");
    ck_assert_str_eq(facts->cpu.microcode, "7");
    ck_assert_uint_eq(facts->hugepages->len, 1);
    ck_assert_int_eq(g_array_index(facts->hugepages, HugepagePool, 0).total_bytes, 10 * MIB);
}
END_TEST

START_TEST(a_numa_node_may_lack_memory_or_threads)
{
    const char *xml =
        "<capabilities><host><topology><cells num='3'>"
        "<cell id='0'><memory unit='KiB'>2048</memory><cpus num='4'><cpu id='0' socket_id='0'/>"
        "<cpu id='1' socket_id='0'/><cpu id='2'/><cpu id='8' socket_id='0'/></cpus></cell>"
        "<cell id='1'><cpus num='1'><cpu id='4' socket_id='0'/></cpus></cell>"
        "<cell id='4'><memory unit='KiB'>1024</memory><cpus num='0'/></cell>"
        "</cells></topology></host></capabilities>";
    static const struct {
        int id;
        int64_t memory_bytes;
        const char *threads;
    } expected[] = {{0, 2 * MIB, "0-1,8"}, {1, 0, "4"}, {4, MIB, NULL}};
    g_autoptr(virConnect) connection = open_test_driver();
    g_autoptr(HostFacts) facts = host_facts_new();
    ck_assert(host_facts_read_capabilities(connection, xml, facts, NULL));

    ck_assert_uint_eq(facts->numa_nodes->len, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const NumaNode *node = &g_array_index(facts->numa_nodes, NumaNode, i);
        ck_assert_int_eq(node->id, expected[i].id);
        ck_assert_int_eq(node->memory_bytes, expected[i].memory_bytes);
        ck_assert_pstr_eq(node->threads, expected[i].threads);
    }
}
END_TEST

SUITE(virt_host, the_zfs_cache_is_available_memory_down_to_its_minimum,
      the_default_hugepage_is_the_kernels_and_not_the_smallest,
      a_numa_node_may_lack_memory_or_threads, absent_counters_are_not_zero,
      an_old_or_absurd_balloon_is_ignored, only_a_shut_off_domain_counts_as_stopped,
      a_kernel_with_no_pressure_files_gives_none, files_beneath_a_missing_mount_are_not_storage,
      capabilities_are_read_and_the_model_expanded)

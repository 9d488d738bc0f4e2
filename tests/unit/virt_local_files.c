/* Tests what a copy would carry, with libvirt's test driver. The lab tests copy real files. */
#include "base/strings.h"
#include "tests/unit/suite.h"
#include "virt/copy_check.h"
#include "virt/snapshots.h"

#include <inttypes.h>

#define DISK_AS(format, device, path, rest)                                                        \
    "<disk type='file'><driver type='" format "'/><source file='" path "'/><target dev='" device   \
    "'/>" rest "</disk>"
#define DISK(path, rest) DISK_AS("qcow2", "vda", path, rest)
#define BASE(path)                                                                                 \
    "<backingStore type='file'><format type='raw'/><source file='" path "'/></backingStore>"
#define ISO "<disk type='file' device='cdrom'><source file='/l/iso'/><target dev='hdc'/></disk>"
#define UEFI "<loader type='pflash'>/fw</loader><nvram>/l/vars</nvram>"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomainSnapshot, virDomainSnapshotFree)

/* Each file has 1 MiB of data in 2 MiB, and a header that gives 8 MiB. Some also give a base. */
static bool read_file(void *data G_GNUC_UNUSED, const char *path, VolumeInfo *info,
                      GError **error G_GNUC_UNUSED)
{
    const char *base = strstr(path, "-on-");
    if (!g_str_has_suffix(path, "missing"))
        *info = (VolumeInfo){
            .exists = true,
            .virtual_bytes = 8 * MIB,
            .file_bytes = 2 * MIB,
            .data_bytes = MIB,
            .backing = base ? g_strdelimit(g_strdup(base + strlen("-on")), "-", '/') : NULL,
            .backing_format = g_strdup("raw"),
        };
    return true;
}

/* It replaces the previous one. The driver forgets it when its last connection closes. */
static virDomain *define(const char *os, const char *devices, bool running)
{
    g_autoptr(virConnect) host = virt_open("test:///default", VIRT_READ_WRITE, NULL);
    g_autofree char *xml = g_strdup_printf(
        "<domain type='test'><name>vm</name><uuid>11111111-2222-3333-4444-555555555555</uuid>"
        "<memory>1024</memory><os><type>hvm</type>%s</os><devices>%s</devices></domain>",
        os, devices);
    virDomain *domain = virDomainDefineXML(host, xml);
    ck_assert_msg(domain, "%s: %s", xml, virGetLastErrorMessage());
    ck_assert(!running || virDomainCreate(domain) == 0);
    return domain;
}

static LocalFiles *files_of(virDomain *domain)
{
    g_autoptr(Settings) settings = settings_new();
    strings_add(&settings->shared_storage, "/s");
    LocalFiles *files = local_files_read(domain, settings,
                                         &(FileReader){.read = read_file, .sees_all = true}, NULL);
    ck_assert_ptr_nonnull(files);
    return files;
}

/* Each file is its path and its problem, or else its kind, live format, and sizes in MiB. */
static void assert_files(virDomain *domain, const char *expected)
{
    g_autoptr(LocalFiles) files = files_of(domain);
    g_autoptr(GString) text = g_string_new(NULL);
    STORAGE_EACH (const LocalDisk, disk, files->disks) {
        g_string_append_printf(text, "%s%s ", text->len > 0 ? "; " : "", disk->path);
        if (disk->problem)
            g_string_append(text, disk->problem);
        else
            g_string_append_printf(text, "%s %s %" PRId64 "/%" PRId64, disk_kind_names[disk->kind],
                                   disk->live_format ? disk->live_format : "sent",
                                   disk->data_bytes / MIB, disk->size_bytes / MIB);
    }
    ck_assert_str_eq(text->str, expected);
}

START_TEST(each_local_file_is_copied_in_its_way_or_refused)
{
    static const struct {
        const char *os, *devices;
        const char *running, *stopped; /* NULL if it is the same */
    } cases[] = {
        {"", DISK("/s/a", BASE("/s/b")), "", NULL},
        {"", DISK("/s/../l/a", ""), "/l/a writable qcow2 1/8", "/l/a writable sent 1/8"},
        {"", DISK("/l/a", BASE("/l/b")), "/l/a writable qcow2 2/8",
         "/l/a writable sent 1/8; /l/b read-only sent 1/2"},
        {"", DISK("/l/a", BASE("/s/missing")), "/l/a writable qcow2 8/8", "/l/a writable sent 1/8"},
        {"", DISK("/l/a-on-l-b", "<readonly/>"),
         "/l/a-on-l-b read-only sent 1/8; /l/b read-only sent 1/2", NULL},
        {"", DISK("/l/a-on-l-b", "<readonly/><backingStore/>"), "/l/a-on-l-b read-only sent 1/8",
         NULL},
        {"", DISK_AS("raw", "vda", "/l/a-on-l-b", ""), "/l/a-on-l-b writable raw 1/2",
         "/l/a-on-l-b writable sent 1/2"},
        {"<kernel>/l/linux</kernel>", ISO, "/l/iso read-only sent 1/2; /l/linux read-only sent 1/2",
         NULL},
        {UEFI, "", "", "/l/vars nvram sent 1/2"},
        {"<loader type='pflash'>/fw</loader><nvram>/l/missing</nvram>", "", "", NULL},
        {"", DISK("/l/missing", ""), "/l/missing cannot be found", NULL},
        {"", DISK("/s/a", BASE("/l/b")), "/l/b is the base of a shared disk", NULL},
        {"", DISK_AS("vmdk", "vda", "/l/a", ""), "/l/a has the format vmdk", NULL},
        {"", DISK_AS("raw", "vda", "/l/a", "<shareable/>"), "/l/a is shareable", NULL},
        {"",
         DISK("/l/a",
              "<encryption format='luks'><secret type='passphrase' usage='a'/></encryption>"),
         "/l/a is encrypted", NULL},
        {"", DISK("/l/a", "") DISK_AS("qcow2", "vdb", "/l/a", ""),
         "/l/a is attached more than once", NULL},
        {"", "<disk type='block'><source dev='/dev/vg/a'/><target dev='vda'/></disk>",
         "/dev/vg/a is a block device", NULL},
        {"", "<disk type='volume'><source pool='p' volume='v'/><target dev='vda'/></disk>",
         "pool:p/v is in the pool p, which shared_storage does not list", NULL},
        {"",
         "<disk type='network'><source protocol='nbd'><host transport='unix' socket='/l/n'/>"
         "</source><target dev='vda'/></disk>",
         "/l/n is a socket", NULL},
        {"",
         "<filesystem><driver type='virtiofs'/><source dir='/l/d'/><target dir='t'/></filesystem>",
         "/l/d is a virtiofs folder", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(virDomain) domain = define(cases[i].os, cases[i].devices, true);
        assert_files(domain, cases[i].running);
        ck_assert_int_eq(virDomainDestroy(domain), 0);
        assert_files(domain, cases[i].stopped ? cases[i].stopped : cases[i].running);
    }
}
END_TEST

START_TEST(qemu_copies_only_the_local_disks_that_it_has_open)
{
    g_autoptr(virDomain) domain = define(
        "", DISK("/l/a", BASE("/l/b")) DISK_AS("qcow2", "vdb", "/s/c", BASE("/s/d")) ISO, true);
    g_autoptr(virDomain) next_boot =
        define("", DISK("/l/a", BASE("/l/b")) DISK_AS("qcow2", "vdc", "/l/e-on-s-f", ""), false);
    assert_files(domain, "/l/a writable qcow2 2/8; /l/iso read-only sent 1/2; "
                         "/l/e-on-s-f writable sent 1/8");

    g_autoptr(LocalFiles) files = files_of(domain);
    ck_assert(g_strv_length(files->devices) == 1 && strings_contain(files->devices, "vda"));
    ck_assert(strings_contain(files->shared_bases, "/s/f"));

    g_autofree char *live = local_files_target_xml(files, domain, 0, NULL, NULL);
    g_autofree char *saved =
        local_files_target_xml(files, domain, VIR_DOMAIN_XML_INACTIVE, NULL, NULL);
    assert_contains(live, "/s/d");
    assert_contains(saved, "<backingStore/>");
    ck_assert(!strstr(live, "/l/b") && !strstr(saved, "/l/b"));
}
END_TEST

START_TEST(a_raw_disk_keeps_its_holes_or_counts_in_full)
{
    g_autoptr(virDomain) domain = define(
        "",
        DISK_AS("raw", "vda", "/l/a",
                "") "<disk type='file'><driver type='raw' discard='ignore'/><source file='/l/b'/>"
                    "<target dev='vdb'/></disk>",
        true);
    assert_files(domain, "/l/a writable raw 1/2; /l/b writable raw 2/2");

    g_autoptr(LocalFiles) files = files_of(domain);
    g_autofree char *live = local_files_target_xml(files, domain, 0, files->sparse, NULL);
    ck_assert(strstr(live, "unmap") && strstr(live, "ignore"));
}
END_TEST

static void take_snapshot(virDomain *domain, const char *name)
{
    g_autofree char *xml =
        g_strdup_printf("<domainsnapshot><name>%s</name></domainsnapshot>", name);
    g_autoptr(virDomainSnapshot) snapshot = virDomainSnapshotCreateXML(domain, xml, 0);
    ck_assert_msg(snapshot, "%s", virGetLastErrorMessage());
}

START_TEST(snapshots_that_a_copy_would_break_are_refused)
{
    g_autoptr(virDomain) domain =
        define("",
               DISK("/l/a", "") ISO
               "<disk type='file' snapshot='no'><source file='/l/b'/><target dev='vdb'/></disk>",
               true);
    take_snapshot(domain, "one");
    assert_files(domain, "/l/a has snapshots, which a copy would lose; /l/b writable raw 1/2; "
                         "/l/iso read-only sent 1/2");

    virDomainDestroy(domain);
    g_autoptr(virDomain) ejected =
        define("", DISK("/l/a", "") DISK_AS("raw", "vdb", "/l/b", ""), false);
    assert_files(domain, "/l/a writable sent 1/8; /l/b writable sent 1/2; "
                         "/l/iso is needed by the snapshot one, and would stay behind");
}
END_TEST

static void assert_snapshots(virDomain *domain, unsigned count, const char *current)
{
    g_auto(SnapshotSet) set = {0};
    ck_assert(snapshots_read(domain, SNAPSHOTS_SECURE, &set, NULL));
    ck_assert_uint_eq(set.snapshots ? g_strv_length(set.snapshots) : 0, count);
    ck_assert_pstr_eq(set.current_snapshot, current);
}

START_TEST(snapshots_can_be_defined_again_and_leave_a_newer_one_current)
{
    g_autoptr(virDomain) domain = define("", DISK("/s/a", ""), false);
    g_auto(SnapshotSet) set = {0};
    take_snapshot(domain, "one");
    take_snapshot(domain, " two ");
    ck_assert(snapshots_read(domain, SNAPSHOTS_CARRIED, &set, NULL));
    g_autoptr(virDomainSnapshot) root = virDomainSnapshotLookupByName(domain, "one", 0);
    virDomainSnapshotDelete(root, VIR_DOMAIN_SNAPSHOT_DELETE_CHILDREN);
    assert_snapshots(domain, 0, NULL);

    ck_assert(snapshots_define(domain, &set, NULL));
    assert_snapshots(domain, 2, " two ");
    take_snapshot(domain, "three");
    ck_assert(snapshots_define(domain, &set, NULL));
    assert_snapshots(domain, 3, "three");
}
END_TEST

START_TEST(snapshots_over_the_limit_are_refused)
{
    g_autofree char *padding = g_strnfill(3 * MIB, 'x');
    g_autofree char *os = g_strdup_printf("<cmdline>%s</cmdline>", padding);
    g_autoptr(virDomain) domain = define(os, "", false);
    g_auto(SnapshotSet) set = {0};
    g_autoptr(GError) error = NULL;
    for (char name[] = "1"; *name <= '6'; ++*name)
        take_snapshot(domain, name);
    ck_assert(!snapshots_read(domain, SNAPSHOTS_CARRIED, &set, &error));
    assert_contains(error->message, "over the limit of 16 MiB");
}
END_TEST

static GArray *one_disk(const char *path, int64_t bytes)
{
    GArray *disks = local_disk_array_new();
    LocalDisk disk = {.path = g_strdup(path), .size_bytes = bytes, .data_bytes = bytes};
    return g_array_append_val(disks, disk);
}

START_TEST(room_counts_the_margin_and_other_copies_to_the_same_file_system)
{
    StoragePool items[] = {
        {g_strdup("a"), g_strdup("/a"), 1000, 500, NULL},
        {g_strdup("b"), g_strdup("/b"), 1000, 500, NULL},
        {g_strdup("c"), g_strdup("/c"), 2000, 500, NULL},
    };
    g_autoptr(GArray) pools = g_array_append_vals(storage_pool_array_new(), items, 3);
    g_autoptr(GArray) disk = one_disk("/a/disk", 400);
    g_autoptr(GArray) beside = one_disk("/b/other", 1);
    g_autoptr(GArray) elsewhere = one_disk("/c/other", 1);
    g_autoptr(GArray) in_no_pool = one_disk("/a/deeper/disk", 1);
    ck_assert(copy_check_room(pools, disk, elsewhere, NULL));
    ck_assert(!copy_check_room(pools, disk, beside, NULL));
    ck_assert(!copy_check_room(pools, in_no_pool, NULL, NULL));
}
END_TEST

START_TEST(a_vm_must_still_match_its_manifest)
{
    g_autoptr(virDomain) domain = define("", DISK("/l/a", "") ISO, false);
    g_autoptr(LocalFiles) files = files_of(domain);
    g_autoptr(Manifest) manifest = manifest_new();
    LocalDisk disk = {.path = g_strdup("/l/a"), .size_bytes = 8 * MIB};
    g_array_append_val(manifest->disks, disk);
    ck_assert(!copy_check_unchanged(files, manifest, NULL));
    strings_add(&manifest->present, "/l/iso");
    ck_assert(copy_check_unchanged(files, manifest, NULL));

    g_array_index(manifest->disks, LocalDisk, 0).size_bytes = 4 * MIB;
    ck_assert(!copy_check_unchanged(files, manifest, NULL));
    g_array_set_size(files->disks, 0);
    ck_assert(!copy_check_unchanged(files, manifest, NULL));
}
END_TEST

SUITE(virt_local_files, each_local_file_is_copied_in_its_way_or_refused,
      qemu_copies_only_the_local_disks_that_it_has_open,
      a_raw_disk_keeps_its_holes_or_counts_in_full, snapshots_that_a_copy_would_break_are_refused,
      snapshots_can_be_defined_again_and_leave_a_newer_one_current,
      snapshots_over_the_limit_are_refused,
      room_counts_the_margin_and_other_copies_to_the_same_file_system,
      a_vm_must_still_match_its_manifest)

/* Tests boot stamps, fetching a definition and removing a stale one, with libvirt's test driver. */
#include "tests/unit/suite.h"
#include "virt/domain.h"
#include "virt/domain_xml.h"
#include "virt/restart.h"
#include "virt/stamp.h"

#include <glib/gstdio.h>

#define UUID "11111111-2222-3333-4444-555555555555"
#define DOMAIN(os, rest)                                                                           \
    "<domain type='test'><name>vm</name><uuid>" UUID "</uuid><memory>1024</memory>"                \
    "<os><type>hvm</type>" os "</os>" rest "</domain>"
#define DEVICES(xml) DOMAIN("", "<devices>" xml "</devices>")
#define DISK(path) "<disk type='file'><source file='" path "'/><target dev='vda'/></disk>"
#define UEFI(path) DOMAIN("<loader type='pflash'>/fw</loader><nvram>" path "</nvram>", "")
#define MAC "52:54:00:AB:00:01" /* libvirt writes it in lower case */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomainSnapshot, virDomainSnapshotFree)

/* A host of its own, with one stopped domain. */
static virConnect *host_with(const char *xml)
{
    g_autofree char *path = NULL;
    ck_assert(g_close(g_file_open_tmp("node.XXXXXX", &path, NULL), NULL));
    ck_assert(g_file_set_contents(path, "<node/>", -1, NULL));
    g_autofree char *uri = g_strconcat("test://", path, NULL);
    virConnect *host = virt_open(uri, VIRT_READ_WRITE, NULL);
    g_unlink(path);
    g_autoptr(virDomain) domain = virDomainDefineXML(host, xml);
    ck_assert_msg(domain, "%s: %s", xml, virGetLastErrorMessage());
    return host;
}

static GArray *run_task(virConnect *host, DefinitionTask task)
{
    g_autoptr(Settings) settings = settings_new();
    GArray *results = definition_array_new();
    strings_add(&settings->shared_storage, "/srv");
    task.uuid = (char *)UUID;
    Definition result = restart_run_task(
        host, &task, &(RestartContext){settings, "boot", (char *[]){(char *)MAC, NULL}});
    return g_array_append_val(results, result);
}

static const Definition *sole(const GArray *results)
{
    const Definition *result = &g_array_index(results, Definition, 0);
    ck_assert_pstr_eq(result->error, NULL);
    return result;
}

static void assert_stamp(virDomain *domain, const char *expected)
{
    g_autoptr(VmSpec) spec = domain_xml_inspect(domain, NULL);
    ck_assert_pstr_eq(spec->boot_stamp, expected);
}

START_TEST(a_stamp_replaces_every_other_and_leaves_the_rest_alone)
{
    static const char *const originals[] = {
        DOMAIN("", ""),
        DOMAIN("", "<metadata><o:boot xmlns:o='urn:other' id='kept'/>"
                   "<a:boot xmlns:a='" STAMP_NAMESPACE "' id='old'/>"
                   "<boot xmlns='" STAMP_NAMESPACE "' id='old'/></metadata>"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(originals); i++) {
        g_autofree char *stamped = stamp_xml(originals[i], "<n&w>", NULL);
        g_autofree char *bare = stamp_xml(stamped, NULL, NULL);
        g_autoptr(xmlDoc) document = xml_parse(stamped, strlen(stamped), "domain", NULL);
        g_autofree char *stamp = stamp_read(xmlDocGetRootElement(document));
        ck_assert_pstr_eq(stamp, "<n&w>");
        ck_assert(!strstr(stamped, "old") && !strstr(bare, STAMP_NAMESPACE));
        ck_assert_int_eq(strstr(bare, "kept") != NULL, i == 1);
    }
    ck_assert_ptr_null(stamp_xml("<network/>", "boot", NULL));
}

START_TEST(a_task_stamps_starts_and_fetches_with_passwords_and_no_stamp)
{
    g_autoptr(virConnect) host = host_with(DEVICES("<graphics type='vnc' passwd='hunter2'/>"));
    g_autoptr(virDomain) domain = domain_get(host, UUID, NULL);
    DefinitionTask all = {.stamp = STAMP_SET, .start = true, .fetch = true};
    g_autoptr(GArray) first = run_task(host, all);
    g_autoptr(GArray) again = run_task(host, all);
    ck_assert(sole(first)->started && !sole(again)->started);
    assert_contains(sole(first)->xml, "hunter2");
    ck_assert_ptr_null(strstr(sole(first)->xml, STAMP_NAMESPACE));
    assert_stamp(domain, "boot");

    g_autoptr(GArray) removed = run_task(host, (DefinitionTask){.stamp = STAMP_REMOVE});
    ck_assert_ptr_null(sole(removed)->xml);
    assert_stamp(domain, NULL);
}

START_TEST(a_running_guest_that_is_defined_again_without_its_stamp_has_none)
{
    g_autoptr(virConnect) host = host_with(DEVICES(""));
    g_autoptr(GArray) done = run_task(host, (DefinitionTask){.stamp = STAMP_SET, .start = true});
    g_autoptr(virDomain) domain = virDomainDefineXML(host, DEVICES(""));
    ck_assert(sole(done)->started);
    assert_stamp(domain, NULL);
}

START_TEST(a_guest_that_would_lose_something_has_a_problem_and_no_definition)
{
    static const struct {
        const char *running;
        const char *defined; /* NULL: the same; "": it is transient */
        const char *problem;
    } cases[] = {
        {DEVICES(DISK("/srv/a")), NULL, NULL},
        {UEFI("/srv/vars"), NULL, NULL},
        {UEFI("/srv/../var/vars"), NULL, "UEFI variables, which are outside shared_storage (/var/"},
        {DEVICES(""), DEVICES("<tpm><backend type='emulator'/></tpm>"), "its TPM state"},
        {DEVICES("<serial type='dev'><source path='/dev/ttyS0'/></serial>"), NULL, "passthrough"},
        {DEVICES("<filesystem><source dir='/a'/><target dir='a'/></filesystem>"), NULL,
         "shares a directory"},
        {DEVICES(DISK("/srv/overlay")), DEVICES(DISK("/srv/base")), "other writable disks"},
        {DEVICES(""), "", "is transient"},
        {DEVICES("<interface type='user'><mac address='" MAC "'/></interface>"), NULL,
         "runs placerd or etcd"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(virConnect) host = host_with(cases[i].running);
        g_autoptr(virDomain) domain = domain_get(host, UUID, NULL);
        ck_assert_int_eq(virDomainCreate(domain), 0);
        if (cases[i].defined && *cases[i].defined)
            ck_assert_int_eq(virDomainFree(virDomainDefineXML(host, cases[i].defined)), 0);
        else if (cases[i].defined)
            ck_assert_int_eq(virDomainUndefine(domain), 0);

        g_autoptr(GArray) results = run_task(host, (DefinitionTask){.fetch = true});
        const Definition *result = sole(results);
        ck_assert_int_eq(result->xml != NULL, !cases[i].problem);
        ck_assert_int_eq(result->service, strstr(cases[i].running, MAC) != NULL);
        if (cases[i].problem)
            assert_contains(result->problem, cases[i].problem);
    }
}

START_TEST(a_stale_definitions_snapshots_go_to_the_owner_with_its_stamp)
{
    g_autoptr(virConnect) old = host_with(DEVICES(""));
    g_autoptr(virConnect) owner = host_with(DEVICES(""));
    g_autoptr(virDomain) stale = domain_get(old, UUID, NULL);
    g_autoptr(virDomain) domain = domain_get(owner, UUID, NULL);
    g_autoptr(virDomainSnapshot) snapshot =
        virDomainSnapshotCreateXML(stale, "<domainsnapshot><name>s</name></domainsnapshot>", 0);
    g_autoptr(GError) error = NULL;
    ck_assert(snapshot && stamp_domain(domain, "new boot", NULL));
    ck_assert(!restart_remove_stale(old, NULL, UUID, &error));
    assert_contains(error->message, "it has snapshots");

    /* The test driver refuses the flags that keep UEFI and TPM state, so the lab tests the rest. */
    restart_remove_stale(old, owner, UUID, NULL);
    g_autoptr(virDomainSnapshot) copy = virDomainSnapshotCurrent(domain, 0);
    g_autofree char *xml = virDomainSnapshotGetXMLDesc(copy, 0);
    assert_contains(xml, "id=\"new boot\"");
}

START_TEST(a_running_guest_is_never_removed_as_stale)
{
    g_autoptr(virConnect) host = host_with(DEVICES(""));
    g_autoptr(virDomain) domain = domain_get(host, UUID, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(virDomainCreate(domain), 0);
    ck_assert(!restart_remove_stale(host, NULL, UUID, &error));
    ck_assert_int_eq(error->code, ERROR_REFUSED);
    ck_assert_int_eq(virDomainIsPersistent(domain), 1);
}

SUITE(virt_restart, a_stamp_replaces_every_other_and_leaves_the_rest_alone,
      a_task_stamps_starts_and_fetches_with_passwords_and_no_stamp,
      a_running_guest_that_is_defined_again_without_its_stamp_has_none,
      a_guest_that_would_lose_something_has_a_problem_and_no_definition,
      a_stale_definitions_snapshots_go_to_the_owner_with_its_stamp,
      a_running_guest_is_never_removed_as_stale)

/* The report decoder, fed with samples that the agent's own code has packed. */
#include "suite.h"

#include "agent/sample.h"
#include "daemon/agents/report_decoder.h"
#include "model/rule.h"
#include "net/wire_storage.h"
#include "virt/domain_xml.h"
#include "virt/metadata.h"

#define UUID "0a1b2c3d-0000-4000-8000-abcdef012345"
#define SECOND_NS INT64_C(1000000000)
#define INTERVAL_MS (10 * SECOND_MS)

static GBytes *facts_of(const char *boot_id, int cpus)
{
    return wire_spec_encode_host(
        &(HostFacts){.boot_id = (char *)boot_id, .cpus = cpus, .memory_bytes = 64 * GIB});
}

static GBytes *spec_of(int vcpus)
{
    return wire_spec_encode_vm(
        &(VmSpec){.name = (char *)"vm", .vcpus = vcpus, .memory_bytes = GIB});
}

/* An 8-thread host that is a quarter busy, with one VM that keeps 1.5 threads busy. */
static Sample *sample_at(int64_t time_s)
{
    Sample *sample = sample_new();
    sample->began_ms = time_s * 1000;
    sample->counted_us = time_s * 1000000;
    sample->facts = facts_of("boot", 8);
    sample->counters = (HostCounters){2 * time_s * SECOND_NS, 8 * time_s * SECOND_NS, 3 * GIB,
                                      time_s * 100000, -1};
    SampledVm vm = {
        .counters = {UUID, 7, VM_RUNNING, false, time_s * SECOND_NS * 3 / 2, -1, 600 * MIB, -1},
        .spec = spec_of(2),
    };
    g_array_append_val(sample->vms, vm);
    return sample;
}

static SampledVm *vm_in(Sample *sample)
{
    return &g_array_index(sample->vms, SampledVm, 0);
}

static VmSample *vm_of(Report *report)
{
    return &g_array_index(report->vms, VmSample, 0);
}

static void replace(GBytes **bytes, GBytes *with)
{
    g_bytes_unref(*bytes);
    *bytes = with;
}

static Report *feed(ReportDecoder *decoder, const Sample *sample, const Sample *previous,
                    GError **error)
{
    g_auto(SampleMessage) message = sample_message(sample, previous, 0);
    g_autoptr(GBytes) bytes = wire_pack(&message.wire.base);
    Wire__Sample *wire = wire_unpack(&wire__sample__descriptor, g_bytes_get_data(bytes, NULL),
                                     g_bytes_get_size(bytes), error);
    Report *report = wire ? report_decoder_feed(decoder, wire, INTERVAL_MS, HOUR_MS, error) : NULL;
    wire_free(wire);
    return report;
}

/* The report that `sample` gives when it follows sample_at(100). */
static Report *second_report(const Sample *sample, GError **error)
{
    g_autoptr(ReportDecoder) decoder = report_decoder_new();
    g_autoptr(Sample) first = sample_at(100);
    report_free(feed(decoder, first, NULL, NULL));
    return feed(decoder, sample, first, error);
}

START_TEST(counters_become_rates)
{
    g_autoptr(ReportDecoder) decoder = report_decoder_new();
    g_autoptr(Sample) first = sample_at(100);
    g_autoptr(Report) before = feed(decoder, first, NULL, NULL);
    ck_assert_int_eq(before->span_ms, 0);
    ck_assert_double_nan(before->cpu_used);
    ck_assert_double_nan(vm_of(before)->cpu_used);

    g_autoptr(Sample) second = sample_at(110);
    g_autoptr(Report) report = feed(decoder, second, first, NULL);
    ck_assert_int_eq(report->sampled_ms, 110000);
    ck_assert_int_eq(report->span_ms, 10000);
    ck_assert_double_eq(report->cpu_used, 2);
    ck_assert_double_eq(report->cpu_pressure, 0.1);
    ck_assert_double_nan(report->memory_pressure);
    ck_assert_int_eq(report->memory_available_bytes, 3 * GIB);
    ck_assert_double_eq(vm_of(report)->cpu_used, 1.5);
    ck_assert_double_nan(vm_of(report)->cpu_delay);
    ck_assert_ptr_eq(report->facts, before->facts);

    /* A new connection sends everything again. */
    g_autoptr(Sample) third = sample_at(120);
    g_autoptr(Report) after = feed(decoder, third, NULL, NULL);
    ck_assert_ptr_eq(after->facts, before->facts);
    ck_assert_ptr_eq(vm_of(after)->spec, vm_of(before)->spec);
    ck_assert_double_eq(vm_of(after)->cpu_used, 1.5);
}
END_TEST

START_TEST(facts_are_sent_only_when_they_change)
{
    g_autoptr(Sample) first = sample_at(100);
    g_autoptr(Sample) second = sample_at(110);
    g_auto(SampleMessage) message = sample_message(second, first, 0);
    ck_assert(!message.wire.has_facts && !message.wire.guests[0]->has_spec);

    replace(&vm_in(second)->spec, spec_of(4));
    g_autoptr(Report) report = second_report(second, NULL);
    ck_assert_int_eq(vm_of(report)->spec->vcpus, 4);
    ck_assert_double_eq(vm_of(report)->cpu_used, 1.5);
}
END_TEST

static Sample *sample_with_storage(int64_t time_s, const char *path, int64_t free_bytes)
{
    Sample *sample = sample_at(time_s);
    g_autoptr(GArray) pools = storage_pool_array_new();
    g_autoptr(GArray) disks = local_disk_array_new();
    StoragePool pool = {g_strdup("local"), g_strdup("/l"), GIB, free_bytes,
                        g_strsplit("a b", " ", -1)};
    LocalDisk disk = {g_strdup(path), DISK_NVRAM, .size_bytes = 9, .data_bytes = 4};
    sample->pools = wire_storage_encode_pools(g_array_append_val(pools, pool));
    vm_in(sample)->local_disks = wire_storage_encode_disks(g_array_append_val(disks, disk));
    return sample;
}

START_TEST(pools_and_local_disks_are_sent_when_they_change_and_keep_their_pointers)
{
    g_autoptr(ReportDecoder) decoder = report_decoder_new();
    g_autoptr(Sample) first = sample_with_storage(100, "/l/a", MIB);
    g_autoptr(Report) report = feed(decoder, first, NULL, NULL);
    const StoragePool *pool = storage_pool_find(report->pools, "/l/a");
    const LocalDisk *disk = local_disks_find(vm_of(report)->local_disks, "/l/a");
    ck_assert(pool->capacity_bytes == GIB && pool->free_bytes == MIB);
    ck_assert_str_eq(pool->volumes[1], "b");
    ck_assert(disk->kind == DISK_NVRAM && disk->size_bytes == 9 && disk->data_bytes == 4);

    g_auto(SampleMessage) message = sample_message(first, first, 0);
    ck_assert(!message.wire.has_pools && !message.wire.guests[0]->has_local_disks);
    for (int reconnected = 0; reconnected < 2; reconnected++) {
        g_autoptr(Report) same = feed(decoder, first, reconnected ? NULL : first, NULL);
        ck_assert_ptr_eq(same->pools, report->pools);
        ck_assert_ptr_eq(vm_of(same)->local_disks, vm_of(report)->local_disks);
    }

    g_autoptr(Sample) changed = sample_with_storage(110, "/l/b", 0);
    g_autoptr(Report) after = feed(decoder, changed, first, NULL);
    ck_assert_int_eq(storage_pool_find(after->pools, "/l/b")->free_bytes, 0);
    ck_assert_ptr_nonnull(local_disks_find(vm_of(after)->local_disks, "/l/b"));

    g_autoptr(Sample) none = sample_at(120);
    for (int reconnected = 0; reconnected < 2; reconnected++) {
        report_free(feed(decoder, first, NULL, NULL));
        g_autoptr(Report) gone = feed(decoder, none, reconnected ? NULL : first, NULL);
        ck_assert(!gone->pools && !vm_of(gone)->local_disks);
    }
}
END_TEST

START_TEST(invalid_pools_and_local_disks_are_refused)
{
    static const struct {
        const char *path;
        int64_t free_bytes;
        const char *message;
    } cases[] = {
        {"a", 0, "not absolute"},   {"/l/../a", 0, "canonical"},     {"/l/\xff", 0, "not UTF-8"},
        {"/l/a", -1, "free_bytes"}, {"/l/a", 2 * GIB, "free_bytes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Sample) sample = sample_with_storage(110, cases[i].path, cases[i].free_bytes);
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(second_report(sample, &error));
        assert_contains(error->message, cases[i].message);
    }
}
END_TEST

START_TEST(broken_counters_give_no_rate)
{
    for (int fault = 0; fault < 6; fault++) {
        g_autoptr(Sample) sample = sample_at(fault == 0 ? 1000 : 110);
        VmCounters *vm = &vm_in(sample)->counters;
        if (fault == 1)
            replace(&sample->facts, facts_of("another boot", 8));
        vm->id += fault == 2;
        if (fault >= 3)
            vm->cpu_ns = (int64_t[]){5, -1, INT64_MAX}[fault - 3];
        g_autoptr(Report) report = second_report(sample, NULL);
        ck_assert_double_nan(vm_of(report)->cpu_used);
        ck_assert_int_eq(report->span_ms, fault < 2 ? 0 : INTERVAL_MS);
    }
}
END_TEST

START_TEST(memory_in_use_is_the_lesser_value)
{
    static const int64_t cases[][3] = {
        /* resident, touched, in use */
        {600 * MIB, -1, 600 * MIB}, {600 * MIB, 200 * MIB, 200 * MIB}, {-1, -1, -1},
        {-1, 200 * MIB, 200 * MIB}, {600 * MIB, 900 * MIB, 600 * MIB}, {2 * GIB, -1, GIB},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Sample) sample = sample_at(110);
        vm_in(sample)->counters.resident_bytes = cases[i][0];
        vm_in(sample)->counters.touched_bytes = cases[i][1];
        g_autoptr(Report) report = second_report(sample, NULL);
        ck_assert_int_eq(vm_of(report)->memory_used_bytes, cases[i][2]);
    }
}
END_TEST

START_TEST(time_neither_runs_ahead_nor_goes_back)
{
    g_autoptr(Sample) sample = sample_at(110);
    sample->began_ms = INT64_MAX;
    g_autoptr(Report) ahead = second_report(sample, NULL);
    ck_assert_int_eq(ahead->sampled_ms, HOUR_MS);
    sample->began_ms = INT64_MIN;
    g_autoptr(Report) behind = second_report(sample, NULL);
    ck_assert_int_eq(behind->sampled_ms, 100000);
}
END_TEST

static void assert_refused(Sample *sample, const char *reason)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(second_report(sample, &error));
    assert_contains(error->message, reason);
    sample_unref(sample);
}

static Sample *with_copies(int count)
{
    Sample *sample = sample_at(110);
    for (int i = 0; i < count; i++) {
        SampledVm copy = *vm_in(sample);
        g_bytes_ref(copy.spec);
        g_array_append_val(sample->vms, copy);
    }
    return sample;
}

START_TEST(invalid_samples_are_refused)
{
    assert_refused(with_copies(1), "listed twice");
    assert_refused(with_copies(WIRE_MAX_ITEMS), "4097 guests are more than the limit of 4096");

    Sample *sample = sample_at(110);
    replace(&sample->facts, facts_of("boot", 0));
    assert_refused(sample, "cpus is 0");
    sample = sample_at(110);
    replace(&sample->facts, facts_of("boot", 65537));
    assert_refused(sample, "cpus is 65537");
    sample = sample_at(110);
    replace(&sample->facts, facts_of("\xff", 8));
    assert_refused(sample, "boot_id is not UTF-8");
    sample = sample_at(110);
    replace(&sample->facts, wire_spec_encode_host(&(HostFacts){.cpu_speed = INFINITY}));
    assert_refused(sample, "cpu_speed is not a finite number");
    sample = sample_at(110);
    replace(&vm_in(sample)->spec, spec_of(-3));
    assert_refused(sample, "guest " UUID ": vcpus is -3");
    sample = sample_at(110);
    vm_in(sample)->counters.uuid[0] = 'A';
    assert_refused(sample, "not a UUID");
    sample = sample_at(110);
    vm_in(sample)->counters.resident_bytes = INT64_MAX;
    assert_refused(sample, "resident_bytes is");
    sample = sample_at(110);
    g_autofree char *long_text = g_strnfill(WIRE_MAX_TEXT_BYTES + 1, 'x');
    replace(&sample->facts, facts_of(long_text, 8));
    assert_refused(sample, "boot_id is longer than 4096 bytes");
}
END_TEST

START_TEST(a_rule_that_no_cluster_file_could_hold_is_refused)
{
    static const char *const cases[][3] = {
        {"r", "rack=a rack=b", "no host can have both rack=a and rack=b"},
        {"r", "rack", "expected a label as key=value"},
        {"", "rack=a", "a rule needs a name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Rule *rule = rule_new(cases[i][0], RULE_ONLY_ON);
        rule->hosts.labels = g_strsplit(cases[i][1], " ", -1);
        g_autoptr(GPtrArray) rules = rule_array_new();
        g_ptr_array_add(rules, rule);
        VmSpec spec = {.name = (char *)"vm", .vcpus = 1, .memory_bytes = GIB, .rules = rules};
        Sample *sample = sample_at(110);
        replace(&vm_in(sample)->spec, wire_spec_encode_vm(&spec));
        assert_refused(sample, cases[i][2]);
    }
}
END_TEST

/* Facts are sent only once, so the limit on a message's size would not bound their total. */
START_TEST(the_facts_of_all_vms_are_bounded)
{
    g_autofree char *name = g_strnfill(WIRE_MAX_TEXT_BYTES, 'x');
    Sample *sample = with_copies(WIRE_MAX_FRAME_BYTES / WIRE_MAX_TEXT_BYTES);
    for (unsigned i = 1; i < sample->vms->len; i++) {
        SampledVm *vm = vm_in(sample) + i;
        g_snprintf(vm->counters.uuid + 24, 13, "%012u", i);
        replace(&vm->spec,
                wire_spec_encode_vm(&(VmSpec){.name = name, .vcpus = 1, .memory_bytes = GIB}));
    }
    assert_refused(sample, "the guests' specs are over the limit of 8 MiB");
}
END_TEST

START_TEST(unpacking_is_bounded)
{
    /* Facts, made of empty strings in field 8. */
    g_autofree uint8_t *bytes = g_malloc0(WIRE_MAX_FRAME_BYTES);
    for (int i = 0; i < WIRE_MAX_FRAME_BYTES; i += 2)
        bytes[i] = 8 << 3 | 2;
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(wire_unpack(&wire__facts__descriptor, bytes, WIRE_MAX_FRAME_BYTES, &error));
    assert_contains(error->message, "more than the limit of 32 MiB");
}
END_TEST

START_TEST(a_spec_crosses_the_wire_whole)
{
    const char *xml =
        "<domain type='kvm'><name>vm</name><memory>1024</memory><vcpu cpuset='5'>2</vcpu>"
        "<metadata><vm xmlns='" METADATA_NAMESPACE "' movable='never' template='t' network='1MB/s'>"
        "<tag>a</tag><rule name='r' type='apart' across='rack' hard='false' yield_on_drain='true'/>"
        "<rule name='s' type='never-on'><host>h</host><label>a=b</label></rule></vm></metadata>"
        "<memoryBacking><hugepages/></memoryBacking><os><type arch='x' machine='pc'/></os>"
        "<cpu><model>m</model><vendor>v</vendor><feature name='f'/></cpu><devices><hostdev/>"
        "<disk><source file='/a' pool='p'/></disk><interface><source network='n'/></interface>"
        "<interface><source bridge='b'/></interface></devices></domain>";
    g_autoptr(VmSpec) spec = domain_xml_parse(xml, strlen(xml), NULL);
    g_autoptr(Sample) sample = sample_at(110);
    replace(&vm_in(sample)->spec, wire_spec_encode_vm(spec));
    g_autoptr(Report) report = second_report(sample, NULL);

    const VmSpec *got = vm_of(report)->spec;
    g_autofree char *sent_metadata = metadata_format(spec);
    g_autofree char *got_metadata = metadata_format(got);
    ck_assert_str_eq(got_metadata, sent_metadata);
    const VmNeeds *needs = &got->needs;
    g_autofree char *texts =
        g_strjoin(" ", needs->virt_type, needs->arch, needs->machine, needs->cpu.vendor,
                  needs->cpu.model, *needs->cpu.features, *needs->disks, *needs->pools,
                  *needs->networks, *needs->bridges, *needs->blockers, NULL);
    ck_assert_str_eq(texts, "kvm x pc v m f /a p n b has a passthrough device");
    ck_assert_int_eq(needs->cpu_mode, CPU_MODE_FEATURES);
    ck_assert_int_eq(needs->min_cpus, 6);
    ck_assert_str_eq(needs->pinned, "5");
    ck_assert_int_eq(needs->hugepage_bytes, -1);
    ck_assert_int_eq(vm_of(report)->memory_used_bytes, MIB);
}
END_TEST

static void add_vm_with(Sample *sample, const char *features)
{
    g_auto(GStrv) list = g_strsplit(features, " ", 0);
    VmSpec spec = {
        .name = (char *)"vm", .vcpus = 1, .memory_bytes = GIB, .needs.cpu.features = list};
    SampledVm vm = {.counters = vm_in(sample)->counters, .spec = wire_spec_encode_vm(&spec)};
    g_snprintf(vm.counters.uuid, sizeof vm.counters.uuid, "%08x%s", sample->vms->len,
               strchr(UUID, '-'));
    g_array_append_val(sample->vms, vm);
}

static GStrv features_of(const Report *report, int vm)
{
    return g_array_index(report->vms, VmSample, vm).spec->needs.cpu.features;
}

START_TEST(vms_share_equal_lists_of_features)
{
    static const char *const lists[] = {"a b", "a", "a b c", "b a", "c", "d",
                                        "e",   "f", "g",     "h",   "i"};
    g_autoptr(Sample) sample = sample_at(110);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        add_vm_with(sample, lists[i]);
    g_autoptr(Report) report = second_report(sample, NULL);

    ck_assert_ptr_null(features_of(report, 0));
    ck_assert_ptr_eq(features_of(report, 1), features_of(report, 4));

    g_autoptr(Report) of_another_host = second_report(sample, NULL);
    ck_assert_ptr_eq(features_of(report, 1), features_of(of_another_host, 1));
    for (int i = 0; i < (int)G_N_ELEMENTS(lists); i++) {
        g_autofree char *text = g_strjoinv(" ", features_of(report, i + 1));
        ck_assert_str_eq(text, i == 3 ? "a b" : lists[i]);
    }
}
END_TEST

SUITE(daemon_report, counters_become_rates, facts_are_sent_only_when_they_change,
      pools_and_local_disks_are_sent_when_they_change_and_keep_their_pointers,
      invalid_pools_and_local_disks_are_refused, broken_counters_give_no_rate,
      memory_in_use_is_the_lesser_value, time_neither_runs_ahead_nor_goes_back,
      invalid_samples_are_refused, a_rule_that_no_cluster_file_could_hold_is_refused,
      the_facts_of_all_vms_are_bounded, unpacking_is_bounded, a_spec_crosses_the_wire_whole,
      vms_share_equal_lists_of_features)

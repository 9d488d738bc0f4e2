/*
 * Walks the tables of VmSpec and HostFacts, and checks that every field survives copying, protobuf,
 * the cluster file and the store. Each field is set on its own, so two that are swapped fail too.
 */
#include "base/strings.h"
#include "codec/cluster_file.h"
#include "control/state/record.h"
#include "net/wire_spec.h"
#include "tests/unit/suite.h"

/* The fields that are deliberately lost on a route. The test fails if one of these survives. */
static const struct {
    const char *type;
    const char *key;
    const char *route;
    const char *reason;
} omitted[] = {
    {"VmSpec", "exclusive_disks", "the cluster file",
     "only the controller's checks for two writers read it, so no plan depends on it"},
    {"VmSpec", "shareable_disks", "the cluster file", "as for exclusive_disks"},
    {"VmSpec", "boot_stamp", "the cluster file", "only the controller reads it"},
};

typedef struct {
    size_t offset;
    size_t size;
} Member;

#define MEMBER(Struct, member)                                                                     \
    {                                                                                              \
        offsetof(Struct, member), sizeof(((Struct *)0)->member)                                    \
    }

/* The members that deliberately have no row. */
static const Member unlisted_in_vm[] = {
    MEMBER(VmSpec, movable_given),       /* only for rewriting the domain's metadata */
    MEMBER(VmSpec, needs.cpu.microcode), /* a domain has none; it is part of CpuModel for hosts */
    MEMBER(VmSpec, needs.cpu.shared),    /* says who owns the features */
    MEMBER(VmSpec, rules),               /* a list of structs, tested below */
    {0},
};

static const Member unlisted_in_facts[] = {
    MEMBER(HostFacts, cpu.shared),      /* says who owns the features */
    MEMBER(HostFacts, shared_machines), /* likewise */
    MEMBER(HostFacts, shared_features),
    MEMBER(HostFacts, hugepages),  /* a list of structs, tested below */
    MEMBER(HostFacts, numa_nodes), /* likewise */
    {0},
};

/* A way to send an object somewhere and read it back. `run` returns a new object. */
typedef struct {
    const char *name;
    void *(*run)(void *object, GError **error);
} Route;

typedef struct {
    const char *name;
    const Field *fields;
    const Member *unlisted;
    size_t size;
    void *(*create)(void); /* the least that every route accepts */
    GDestroyNotify unref;
    Route routes[5];
} Subject;

static ProtobufCBinaryData binary_data(GBytes *bytes)
{
    return (ProtobufCBinaryData){g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, NULL)};
}

static Snapshot *one_host(void)
{
    return cluster_file_parse("hosts: [{name: h1, cpus: 1, memory: 1GiB}]", NULL);
}

static Snapshot *write_and_read(const Snapshot *snapshot, GError **error)
{
    g_autofree char *text = cluster_file_write(snapshot, SYNTAX_YAML);

    return cluster_file_parse(text, error);
}

static void *create_vm(void)
{
    VmSpec *spec = vm_spec_new("vm");

    spec->vcpus = 1;
    spec->memory_bytes = GIB;
    spec->needs.min_cpus = 4096; /* a cluster file raises this to cover `pinned` */
    return spec;
}

static void *vm_by_copy(void *spec, GError **error G_GNUC_UNUSED)
{
    return vm_spec_copy(spec);
}

/* The UUID is sent beside the spec, in the Guest message. */
static void *vm_by_protobuf(void *spec, GError **error)
{
    g_autoptr(GBytes) packed = wire_spec_encode_vm(spec);

    return wire_spec_decode_vm(((VmSpec *)spec)->uuid, binary_data(packed), error);
}

static void *vm_by_file(void *spec, GError **error)
{
    g_autoptr(Snapshot) snapshot = one_host();

    snapshot_add_vm(snapshot, vm_make(vm_spec_ref(spec), 0));

    g_autoptr(Snapshot) back = write_and_read(snapshot, error);
    return back ? vm_spec_ref(back->vms[0].spec) : NULL;
}

static void *vm_by_store(void *spec, GError **error)
{
    g_autoptr(GVariant) record = g_variant_ref_sink(record_from_vm_spec(spec));

    return record_to_vm_spec(record, error);
}

static const Subject vm_subject = {
    .name = "VmSpec",
    .fields = vm_spec_fields,
    .unlisted = unlisted_in_vm,
    .size = sizeof(VmSpec),
    .create = create_vm,
    .unref = (GDestroyNotify)vm_spec_unref,
    .routes = {{"copying", vm_by_copy},
               {"protobuf", vm_by_protobuf},
               {"the cluster file", vm_by_file},
               {"the store", vm_by_store}},
};

static void *create_facts(void)
{
    HostFacts *facts = host_facts_new();

    facts->cpus = 1;
    facts->memory_bytes = GIB;
    return facts;
}

static void *facts_by_protobuf(void *facts, GError **error)
{
    g_autoptr(GBytes) packed = wire_spec_encode_host(facts);

    return wire_spec_decode_host(binary_data(packed), error);
}

static void *facts_by_file(void *facts, GError **error)
{
    g_autoptr(Snapshot) snapshot = one_host();

    snapshot->hosts[0].spec->facts = host_facts_ref(facts);

    g_autoptr(Snapshot) back = write_and_read(snapshot, error);
    return back ? host_facts_ref(back->hosts[0].spec->facts) : NULL;
}

static void *facts_by_store(void *facts, GError **error)
{
    g_autoptr(GVariant) record = g_variant_ref_sink(record_from_host_facts(facts));

    return record_to_host_facts(record, error);
}

/* HostFacts are only ever shared, never copied. */
static const Subject facts_subject = {
    .name = "HostFacts",
    .fields = host_facts_fields,
    .unlisted = unlisted_in_facts,
    .size = sizeof(HostFacts),
    .create = create_facts,
    .unref = (GDestroyNotify)host_facts_unref,
    .routes = {{"protobuf", facts_by_protobuf},
               {"the cluster file", facts_by_file},
               {"the store", facts_by_store}},
};

/* Gives a field a value that depends on `row` and that every route accepts. */
static void set_field(const Field *field, int row, void *object)
{
    void *member = (char *)object + field->offset;
    g_autofree char *first = g_strdup_printf("%d", 100 + row); /* valid as a cpuset too */
    g_autofree char *second = g_strdup_printf("%d", 200 + row);

    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)member = true;
        break;
    case FIELD_INT:
        *(int *)member = 1000 + row;
        break;
    case FIELD_INT64:
    case FIELD_TIME:
        *(int64_t *)member = 8 * GIB + row;
        break;
    case FIELD_DOUBLE:
        *(double *)member = 1 + row / 7.0;
        break;
    case FIELD_STRING:
        replace_text(member, first);
        break;
    case FIELD_STRINGS:
        strings_add(member, first);
        strings_add(member, second);
        break;
    case FIELD_ENUM:
        *(int *)member = (int)g_strv_length((char **)field->names) - 1;
        break;
    }
}

static char *format_field(const Field *field, const void *object)
{
    const Field table[] = {*field, {0}};
    g_autoptr(GVariant) record =
        g_variant_ref_sink(record_end(record_write(table, object, (Instant){0})));

    return g_variant_print(record, false);
}

static const char *why_omitted(const Subject *subject, const Field *field, const Route *route)
{
    for (size_t i = 0; i < G_N_ELEMENTS(omitted); i++)
        if (g_str_equal(omitted[i].type, subject->name) &&
            g_str_equal(omitted[i].key, field->key) && g_str_equal(omitted[i].route, route->name))
            return omitted[i].reason;
    return NULL;
}

static void *run_route(const Route *route, void *object)
{
    g_autoptr(GError) error = NULL;
    void *back = route->run(object, &error);

    ck_assert_msg(back, "%s: %s", route->name, error ? error->message : "");
    return back;
}

/* Sets only `changed`, and compares every field. */
static void check_field(const Subject *subject, const Field *changed, const Route *route)
{
    void *object = subject->create();

    set_field(changed, (int)(changed - subject->fields), object);

    void *back = run_route(route, object);
    for (const Field *field = subject->fields; field->key; field++) {
        g_autofree char *sent = format_field(field, object);
        g_autofree char *received = format_field(field, back);
        const char *reason = field == changed ? why_omitted(subject, field, route) : NULL;

        if (reason)
            ck_assert_msg(!g_str_equal(sent, received), "%s.%s survives %s, but is listed: %s",
                          subject->name, field->key, route->name, reason);
        else
            ck_assert_msg(g_str_equal(sent, received), "%s.%s does not survive %s: %s became %s",
                          subject->name, field->key, route->name, sent, received);
    }
    subject->unref(object);
    subject->unref(back);
}

static void check_subject(const Subject *subject)
{
    for (const Field *field = subject->fields; field->key; field++)
        for (const Route *route = subject->routes; route->name; route++)
            check_field(subject, field, route);
}

START_TEST(every_field_of_a_vm_survives_every_route)
{
    check_subject(&vm_subject);
}
END_TEST

START_TEST(every_fact_of_a_host_survives_every_route)
{
    check_subject(&facts_subject);
}
END_TEST

/* The size of the listed or unlisted member at `offset`, or 0. */
static size_t member_size_at(const Subject *subject, size_t offset)
{
    static const size_t sizes[] = {
        [FIELD_BOOL] = sizeof(bool),     [FIELD_INT] = sizeof(int),
        [FIELD_INT64] = sizeof(int64_t), [FIELD_DOUBLE] = sizeof(double),
        [FIELD_STRING] = sizeof(char *), [FIELD_STRINGS] = sizeof(GStrv),
        [FIELD_ENUM] = sizeof(int),      [FIELD_TIME] = sizeof(int64_t),
    };

    for (const Field *field = subject->fields; field->key; field++)
        if (field->offset == offset)
            return sizes[field->type];
    for (const Member *member = subject->unlisted; member->size > 0; member++)
        if (member->offset == offset)
            return member->size;
    return 0;
}

/* A gap is padding if it is smaller than the next member. A small member can hide in padding. */
static void check_no_gaps(const Subject *subject)
{
    size_t gap = 0;

    for (size_t offset = 0; offset <= subject->size;) {
        size_t size = offset < subject->size ? member_size_at(subject, offset) : sizeof(int64_t);

        ck_assert_msg(size == 0 || gap < size, "%s has a member without a row before offset %zu",
                      subject->name, offset);
        gap = size > 0 ? 0 : gap + 1;
        offset += MAX(size, 1);
    }
}

START_TEST(every_member_has_a_row)
{
    check_no_gaps(&vm_subject);
    check_no_gaps(&facts_subject);
}
END_TEST

START_TEST(metadata_rules_survive_every_route)
{
    g_autoptr(VmSpec) spec = create_vm();
    Rule *apart = rule_new("racks", RULE_APART);
    Rule *never_on = rule_new("licence", RULE_NEVER_ON);

    apart->across = g_strdup("rack");
    apart->hard = false;
    never_on->yield_on_drain = true;
    strings_add(&never_on->hosts.names, "h*");
    strings_add(&never_on->hosts.labels, "site=north");
    spec->rules = rule_array_new();
    g_ptr_array_add(spec->rules, apart);
    g_ptr_array_add(spec->rules, never_on);
    for (const Route *route = vm_subject.routes; route->name; route++) {
        g_autoptr(VmSpec) back = run_route(route, spec);

        ck_assert_uint_eq(back->rules->len, 2);
        for (const Field *field = rule_fields; field->key; field++) {
            g_autofree char *first = format_field(field, apart);
            g_autofree char *second = format_field(field, never_on);
            g_autofree char *first_back = format_field(field, back->rules->pdata[0]);
            g_autofree char *second_back = format_field(field, back->rules->pdata[1]);

            ck_assert_msg(!g_str_equal(first, second), "set Rule.%s in this test", field->key);
            ck_assert_str_eq(first_back, first);
            ck_assert_str_eq(second_back, second);
        }
    }
}
END_TEST

START_TEST(hugepage_pools_survive_every_route)
{
    static const HugepagePool pools[] = {{2 * MIB, 8 * GIB}, {GIB, 16 * GIB}};
    g_autoptr(HostFacts) facts = create_facts();

    facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
    g_array_append_vals(facts->hugepages, pools, G_N_ELEMENTS(pools));
    for (const Route *route = facts_subject.routes; route->name; route++) {
        g_autoptr(HostFacts) back = run_route(route, facts);

        ck_assert_uint_eq(back->hugepages->len, G_N_ELEMENTS(pools));
        ck_assert_mem_eq(back->hugepages->data, pools, sizeof pools);
    }
}
END_TEST

START_TEST(numa_nodes_survive_every_route)
{
    static const struct {
        int id;
        int64_t memory_bytes;
        const char *threads;
    } nodes[] = {{0, 8 * GIB, "0-3,8"}, {1, 0, "4-7"}, {4, GIB, NULL}};
    g_autoptr(HostFacts) facts = create_facts();

    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++)
        host_facts_add_node(
            facts, (NumaNode){nodes[i].id, nodes[i].memory_bytes, g_strdup(nodes[i].threads)});
    for (const Route *route = facts_subject.routes; route->name; route++) {
        g_autoptr(HostFacts) back = run_route(route, facts);

        ck_assert_uint_eq(back->numa_nodes->len, G_N_ELEMENTS(nodes));
        for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
            const NumaNode *node = &g_array_index(back->numa_nodes, NumaNode, i);

            ck_assert_int_eq(node->id, nodes[i].id);
            ck_assert_int_eq(node->memory_bytes, nodes[i].memory_bytes);
            ck_assert_pstr_eq(node->threads, nodes[i].threads);
        }
    }
}
END_TEST

START_TEST(a_copy_outlives_the_shared_features_of_its_original)
{
    g_autoptr(VmSpec) spec = create_vm();

    strings_add(&spec->needs.cpu.features, "avx");

    VmSpec *decoded = vm_by_protobuf(spec, NULL);
    g_autoptr(VmSpec) copy = vm_spec_copy(decoded);

    ck_assert_ptr_nonnull(decoded->needs.cpu.shared);
    ck_assert_ptr_null(copy->needs.cpu.shared);
    ck_assert_ptr_ne(copy->needs.cpu.features, decoded->needs.cpu.features);
    vm_spec_unref(decoded);
    ck_assert_str_eq(copy->needs.cpu.features[0], "avx");
}
END_TEST

SUITE(model_fields, every_field_of_a_vm_survives_every_route,
      every_fact_of_a_host_survives_every_route, every_member_has_a_row,
      metadata_rules_survive_every_route, hugepage_pools_survive_every_route,
      numa_nodes_survive_every_route, a_copy_outlives_the_shared_features_of_its_original)

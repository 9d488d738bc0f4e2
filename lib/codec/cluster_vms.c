/* The `vms` list of a cluster file. */
#include "codec/cluster_parts.h"
#include "model/cpu_set.h"

static bool read_pinned(const YamlFile *file, const YamlNode *node, const YamlField *field,
                        void *value, GError **error)
{
    VmNeeds *needs = value;
    g_autofree char *text = NULL;
    CpuSet threads;

    if (node->kind != NODE_LIST && !yaml_string.read(file, node, field, &text, error))
        return false;
    if (g_strcmp0(text, "none") == 0)
        return true;
    if (!text || !cpu_set_parse(text, &threads))
        return yaml_expected(file, node, "threads such as \"0-3,8\", or none", error);
    needs->pinned = cpu_set_format(&threads);
    needs->min_cpus = MAX(needs->min_cpus, cpu_set_end(&threads));
    return true;
}

static void write_pinned(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                         const void *value)
{
    const VmNeeds *needs = value;

    yaml_write_string(writer, needs->pinned ? needs->pinned : "none");
}

static bool is_unpinned(const YamlField *field G_GNUC_UNUSED, const void *value,
                        const void *defaults G_GNUC_UNUSED)
{
    const VmNeeds *needs = value;

    return needs->min_cpus == 0;
}

static const YamlType pinned_type = {read_pinned, write_pinned, is_unpinned};

/* The pinning that min_cpus implies: its top thread, and all below if each can have a vCPU. */
static char *implied_pinning(const VmSpec *spec)
{
    int highest = MIN(spec->needs.min_cpus, CPU_SET_SIZE) - 1;

    return g_strdup_printf(highest > 0 && highest < spec->vcpus ? "0-%d" : "%d", highest);
}

static const YamlTable needs_table = {YAML_FIELDS(
    {YAML_KEY("arch", yaml_string, VmNeeds, arch)},
    {YAML_KEY("virt_type", yaml_string, VmNeeds, virt_type)},
    {YAML_KEY("machine", yaml_string, VmNeeds, machine)},
    {YAML_KEY("cpu_mode", yaml_enum, VmNeeds, cpu_mode), .names = cpu_mode_names},
    {YAML_KEY("cpu", yaml_struct, VmNeeds, cpu), .table = &cpu_model_table},
    {YAML_KEY("min_cpus", yaml_int, VmNeeds, min_cpus)}, {YAML_WHOLE("pinned", pinned_type)},
    {YAML_KEY("bound_threads", cpu_set_type, VmNeeds, bound_threads)},
    {YAML_KEY("bound_nodes", cpu_set_type, VmNeeds, bound_nodes)},
    {YAML_KEY("bound_strictly", yaml_bool, VmNeeds, bound_strictly)},
    {YAML_KEY("hugepages", yaml_size, VmNeeds, hugepage_bytes), .word = "default",
     .word_value = -1},
    {YAML_KEY("networks", yaml_strings, VmNeeds, networks)},
    {YAML_KEY("bridges", yaml_strings, VmNeeds, bridges)},
    {YAML_KEY("disks", yaml_strings, VmNeeds, disks)},
    {YAML_KEY("nvram", yaml_string, VmNeeds, nvram)},
    {YAML_KEY("pools", yaml_strings, VmNeeds, pools)},
    {YAML_KEY("blockers", yaml_strings, VmNeeds, blockers)},
    {YAML_KEY("addresses", yaml_strings, VmNeeds, addresses)},
    {YAML_KEY("nwfilters", yaml_strings, VmNeeds, nwfilters)},
    {YAML_KEY("secrets", yaml_strings, VmNeeds, secrets)},
    {YAML_KEY("vfio_devices", yaml_strings, VmNeeds, vfio_devices)},
    {YAML_KEY("likely_blockers", yaml_strings, VmNeeds, likely_blockers)},
    {YAML_KEY("warnings", yaml_strings, VmNeeds, warnings)})};

static const YamlTable spec_table = {YAML_FIELDS(
    {YAML_KEY("name", yaml_string, VmSpec, name), .required = true},
    {YAML_KEY("vcpus", yaml_int, VmSpec, vcpus), .required = true, .min = 1, .max = MAX_THREADS},
    {YAML_KEY("memory", yaml_size, VmSpec, memory_bytes), .required = true, .positive = true},
    {YAML_KEY("network", yaml_rate, VmSpec, network_bytes_per_s)},
    {YAML_KEY("movable", yaml_enum, VmSpec, movable), .names = movable_names},
    {YAML_KEY("priority", yaml_int, VmSpec, priority), .min = -MAX_PRIORITY, .max = MAX_PRIORITY},
    {YAML_KEY("reserved_cpu", yaml_number, VmSpec, reserved_cpu), .max = MAX_THREADS},
    {YAML_KEY("reserved_memory", yaml_size, VmSpec, reserved_memory_bytes)},
    {YAML_KEY("tags", yaml_strings, VmSpec, tags)},
    {YAML_KEY("template", yaml_string, VmSpec, template_name)})};

/* Separate from spec_table only so that these long values come last on a VM's line. */
static const YamlTable domain_table = {YAML_FIELDS(
    {YAML_KEY("uuid", yaml_string, VmSpec, uuid)},
    {YAML_KEY("needs", yaml_struct, VmSpec, needs), .table = &needs_table},
    {YAML_KEY("metadata_rules", yaml_list, VmSpec, rules), .table = &memberless_rule_table})};

static const YamlTable excluded_host_table = {
    YAML_FIELDS({YAML_KEY("host", host_reference_type, ExcludedHost, host), .required = true},
                {YAML_KEY("reason", yaml_string, ExcludedHost, reason), .required = true}),
    .size = sizeof(ExcludedHost),
    .destroy = (GDestroyNotify)excluded_host_clear,
};

static bool check_local_disk(const YamlFile *file, const YamlNode *node, void *value,
                             GError **error)
{
    const LocalDisk *disk = value;

    return disk->problem || g_path_is_absolute(disk->path) ||
           yaml_expected(file, yaml_at(node, "path"), "an absolute path", error);
}

static const YamlTable local_disk_table = {
    YAML_FIELDS({YAML_KEY("path", yaml_string, LocalDisk, path), .required = true},
                {YAML_KEY("kind", yaml_enum, LocalDisk, kind), .names = disk_kind_names},
                {YAML_KEY("size", yaml_size, LocalDisk, size_bytes)},
                {YAML_KEY("data", yaml_size, LocalDisk, data_bytes), .required = true},
                {YAML_KEY("problem", yaml_string, LocalDisk, problem)}),
    .check = check_local_disk,
    .size = sizeof(LocalDisk),
    .destroy = (GDestroyNotify)local_disk_clear,
};

static const YamlTable stale_copy_table = {
    YAML_FIELDS({YAML_KEY("host", host_reference_type, StaleCopy, host), .required = true},
                {YAML_KEY("path", yaml_string, StaleCopy, path), .required = true},
                {YAML_KEY("data", yaml_size, StaleCopy, data_bytes)}),
    .size = sizeof(StaleCopy),
    .destroy = (GDestroyNotify)stale_copy_clear,
};

static const YamlField one_sample = {.type = &yaml_number, .max = MAX_THREADS};

/* Appends to the samples read so far. Those of `node` become the window if `is_window`. */
static bool append_samples(const YamlFile *file, const YamlNode *node, Vm *vm, bool is_window,
                           GError **error)
{
    g_autoptr(GArray) samples = NULL;

    if (!yaml_numbers.read(file, node, &one_sample, &samples, error))
        return false;
    g_array_prepend_vals(samples, vm->samples, (guint)vm->sample_count);
    vm_set_samples(vm, (const void *)samples->data, (int)samples->len,
                   is_window ? (int)node->count : 0);
    return true;
}

static void write_samples(YamlWriter *writer, const Vm *vm, int first, int end)
{
    yaml_write_open(writer, NODE_LIST, true);
    for (int i = first; i < end; i++)
        yaml_write_number(writer, vm->samples[i]);
    yaml_write_close(writer);
}

static bool read_history(const YamlFile *file, const YamlNode *node,
                         const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    return append_samples(file, node, value, false, error);
}

static void write_history(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                          const void *value)
{
    const Vm *vm = value;

    write_samples(writer, vm, 0, vm->sample_count - vm->window_count);
}

static bool has_no_history(const YamlField *field G_GNUC_UNUSED, const void *value,
                           const void *defaults G_GNUC_UNUSED)
{
    const Vm *vm = value;

    return vm->sample_count == vm->window_count;
}

static const YamlType history_type = {read_history, write_history, has_no_history};

static bool read_cpu_used(const YamlFile *file, const YamlNode *node,
                          const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    Vm *vm = value;

    if (node->kind == NODE_LIST)
        return append_samples(file, node, vm, true, error);
    return yaml_number.read(file, node, &one_sample, &vm->cpu_used, error);
}

static void write_cpu_used(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                           const void *value)
{
    const Vm *vm = value;

    if (vm->window_count > 0)
        write_samples(writer, vm, vm->sample_count - vm->window_count, vm->sample_count);
    else
        yaml_write_number(writer, vm->cpu_used);
}

static bool is_idle(const YamlField *field G_GNUC_UNUSED, const void *value,
                    const void *defaults G_GNUC_UNUSED)
{
    const Vm *vm = value;

    return vm->window_count == 0 && vm->cpu_used == 0;
}

static const YamlType cpu_used_type = {read_cpu_used, write_cpu_used, is_idle};

static bool finish_vm(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    Vm *vm = value;

    if (!yaml_get(node, "memory_used"))
        vm->memory_used_bytes = vm->spec->memory_bytes;
    if (vm->spec->needs.min_cpus > 0 && !yaml_get(yaml_get(node, "needs"), "pinned"))
        vm->spec->needs.pinned = implied_pinning(vm->spec);
    for (char *c = vm->spec->uuid; c && *c; c++)
        *c = g_ascii_tolower(*c);
    if (vm->lost && vm->host != NO_HOST)
        return yaml_fail(file, yaml_at(node, "lost"), error, "a lost VM has no \"host\"");
    if (vm->host != NO_HOST && vm->migrating_to == vm->host)
        return yaml_expected(file, yaml_at(node, "migrating_to"), "a host other than its own",
                             error);
    return true;
}

static const YamlTable vm_table = {
    YAML_FIELDS(
        {YAML_SPLICE(Vm, spec), .table = &spec_table, .indirect = true},
        {YAML_KEY("host", host_reference_type, Vm, host)},
        {YAML_KEY("migrating_to", host_reference_type, Vm, migrating_to)},
        {YAML_KEY("lost", yaml_bool, Vm, lost)}, {YAML_KEY("duplicate", yaml_bool, Vm, duplicate)},
        {YAML_KEY("state", yaml_enum, Vm, state), .names = vm_state_names},
        {YAML_KEY("memory_used", yaml_size, Vm, memory_used_bytes)},
        {YAML_WHOLE("cpu_history", history_type)}, {YAML_WHOLE("cpu_used", cpu_used_type)},
        {YAML_KEY("cpu_delay", yaml_number, Vm, cpu_delay), .max = MAX_THREADS},
        {YAML_KEY("dirty_bytes_per_s", yaml_number, Vm, dirty_bytes_per_s)},
        {YAML_KEY("cooldown", yaml_duration, Vm, cooldown_ms)},
        {YAML_KEY("frozen", yaml_string, Vm, frozen)},
        {YAML_KEY("blocker", yaml_string, Vm, blocker)},
        {YAML_KEY("barriers", yaml_array, Vm, excluded_hosts), .table = &excluded_host_table},
        {YAML_KEY("local_disks", yaml_array, Vm, local_disks), .table = &local_disk_table},
        {YAML_KEY("stale_copies", yaml_array, Vm, stale_copies), .table = &stale_copy_table},
        {YAML_KEY("max_wait", yaml_duration, Vm, max_wait_ms), .word = "none",
         .word_value = INT64_MAX},
        {YAML_KEY("waited", yaml_duration, Vm, waited_ms)},
        {YAML_KEY("forecast", yaml_struct, Vm, forecast), .table = &forecast_table},
        {YAML_SPLICE(Vm, spec), .table = &domain_table, .indirect = true}),
    .check = finish_vm,
};

/* Records that VM `index` has `text`. Returns the VM that had it before, or NO_VM. */
static int claim(GHashTable *seen, char *text, int index)
{
    int before = GPOINTER_TO_INT(g_hash_table_lookup(seen, text)) - 1;

    g_hash_table_insert(seen, text, GINT_TO_POINTER(index + 1));
    return before;
}

/* libvirt keeps names unique only within a host, so VMs that have UUIDs may share one. */
static bool check_identities(const YamlFile *file, const YamlNode *list, const Snapshot *snapshot,
                             GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) uuids = g_hash_table_new(g_str_hash, g_str_equal);

    for (int i = 0; i < snapshot->vm_count; i++) {
        const VmSpec *spec = snapshot->vms[i].spec;
        int name_conflict = claim(names, spec->name, i);
        int duplicate = spec->uuid ? claim(uuids, spec->uuid, i) : NO_VM;

        if (duplicate != NO_VM)
            return yaml_fail(file, yaml_at(&list->items[i], "uuid"), error,
                             "duplicate uuid \"%s\", also on line %u", spec->uuid,
                             yaml_at(&list->items[duplicate], "uuid")->line);
        if (name_conflict != NO_VM && !(spec->uuid && snapshot->vms[name_conflict].spec->uuid))
            return yaml_fail(file, yaml_at(&list->items[i], "name"), error,
                             "duplicate name \"%s\", also on line %u", spec->name,
                             yaml_at(&list->items[name_conflict], "name")->line);
    }
    return true;
}

static bool read_vms(const YamlFile *file, const YamlNode *node,
                     const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    if (!yaml_check_list(file, node, error))
        return false;
    for (uint32_t i = 0; i < node->count; i++) {
        Vm *vm = snapshot_add_vm(value, vm_make(vm_spec_new(NULL), NO_HOST));

        if (!yaml_read(file, &node->items[i], &vm_table, vm, error))
            return false;
    }
    return check_identities(file, node, value, error);
}

static void write_vms(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    const Snapshot *snapshot = value;
    Vm defaults = vm_make(vm_spec_new(NULL), NO_HOST);

    yaml_write_open(writer, NODE_LIST, false);
    for (int i = 0; i < snapshot->vm_count; i++) {
        defaults.memory_used_bytes = snapshot->vms[i].spec->memory_bytes;
        yaml_write(writer, &vm_table, &snapshot->vms[i], &defaults);
    }
    yaml_write_close(writer);
    vm_clear(&defaults);
}

const YamlType cluster_vms_type = {.read = read_vms, .write = write_vms};

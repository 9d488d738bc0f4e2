/* Reads a scenario file, and applies command-line overrides to it. */
#include "sim/scenario.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "codec/tables.h"
#include "control/interface/recovery_table.h"

/* Room for 10,000 kinds or rules. */
#define FILE_LIMITS ((YamlLimits){.max_bytes = 4 * MIB, .max_values = 500000})

/* Every member of a kind has a copy of its name. */
#define MAX_NAME_BYTES 255

#define TIME(key, Struct, member)                                                                  \
    YAML_KEY(key, yaml_duration, Struct, member), .max = WORKLOAD_MAX_MS

static const LoadModel default_load = {
    .mean = NAN, .noise_time_ms = 15 * MINUTE_MS, .peak_ms = 14 * HOUR_MS};

static const YamlTable load_table = {YAML_FIELDS(
    {YAML_KEY("mean", yaml_share, LoadModel, mean)},
    {YAML_KEY("spread", yaml_share, LoadModel, spread)},
    {YAML_KEY("noise", yaml_ratio, LoadModel, noise), .max = 3},
    {TIME("noise_time", LoadModel, noise_time_ms)},
    {YAML_KEY("daily", yaml_share, LoadModel, daily)}, {TIME("peak", LoadModel, peak_ms)},
    {TIME("peak_spread", LoadModel, peak_spread_ms)},
    {YAML_KEY("planetlab", yaml_bool, LoadModel, planetlab)})};

static bool check_lifetime(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Lifetime *life = value;
    bool uniform = life->to_ms > 0 && life->from_ms <= life->to_ms;

    if (life->mean_ms > 0 ? life->from_ms == 0 && life->to_ms == 0 : uniform)
        return true;
    return yaml_fail(file, node, error, "expected either a mean, or a from and a later to");
}

static const YamlTable lifetime_table = {
    YAML_FIELDS({TIME("mean", Lifetime, mean_ms)}, {TIME("from", Lifetime, from_ms)},
                {TIME("to", Lifetime, to_ms)}),
    .check = check_lifetime,
};

static bool read_lifetime(const YamlFile *file, const YamlNode *node,
                          G_GNUC_UNUSED const YamlField *field, void *value, GError **error)
{
    static const YamlField fixed = {TIME(NULL, Lifetime, to_ms), .positive = true};
    Lifetime *life = value;

    if (node->kind != NODE_SCALAR)
        return yaml_read(file, node, &lifetime_table, life, error);
    if (!yaml_duration.read(file, node, &fixed, &life->to_ms, error))
        return false;
    life->from_ms = life->to_ms;
    return true;
}

static const YamlType lifetime_type = {.read = read_lifetime};

static const YamlTable arrivals_table = {
    YAML_FIELDS({TIME("every", Arrivals, every_ms), .required = true},
                {YAML_KEY("users", yaml_int, Arrivals, users), .min = 1, .max = SCENARIO_MAX_VMS},
                {YAML_KEY("chance", yaml_share, Arrivals, chance), .min = 0.001})};

static bool check_kind(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Kind *kind = value;

    return strlen(kind->name) <= MAX_NAME_BYTES ||
           yaml_fail(file, yaml_at(node, "name"), error, "longer than the limit of %d bytes",
                     MAX_NAME_BYTES);
}

static const YamlTable kind_table = {
    YAML_FIELDS({YAML_KEY("name", yaml_string, Kind, name), .required = true},
                {YAML_KEY("count", yaml_int, Kind, count), .max = SCENARIO_MAX_VMS}),
    .check = check_kind,
};

static void *create_host_kind(void)
{
    return g_memdup2(&(HostKind){.kind.count = 1, .up = NO_LIMIT}, sizeof(HostKind));
}

static void free_host_kind(void *data)
{
    HostKind *hosts = data;

    g_free(hosts->kind.name);
    g_clear_pointer(&hosts->spec, host_spec_unref);
    g_clear_pointer(&hosts->models, g_ptr_array_unref);
    g_free(hosts);
}

static bool check_sized(const YamlFile *file, const YamlNode *node, const HostSpec *spec,
                        GError **error)
{
    const Scenario *scenario = file->context;

    if (spec->cpus == 0 || spec->memory_bytes == 0)
        return yaml_fail(file, node, error, "\"%s\" is required",
                         spec->cpus == 0 ? "cpus" : "memory");
    return thresholds_check(file, node, settings_thresholds(scenario->settings, spec), error);
}

static bool check_models(const YamlFile *file, const YamlNode *node, const GPtrArray *models,
                         GError **error)
{
    static const char *const beside[] = {"name", "count", "up", "can_power", "models", NULL};

    for (uint32_t i = 0; i < node->count; i += 2) {
        if (!g_strv_contains(beside, node->items[i].text))
            return yaml_fail(file, &node->items[i], error,
                             "with \"models\", this belongs in each model");
    }
    for (guint i = 0; i < models->len; i++) {
        if (!check_sized(file, yaml_item(yaml_at(node, "models"), i), models->pdata[i], error))
            return false;
    }
    return models->len > 0 ||
           yaml_expected(file, yaml_at(node, "models"), "at least one model", error);
}

static bool check_host_kind(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    HostKind *hosts = value;

    hosts->kind.name = g_strdup(hosts->spec->name);
    if (!check_kind(file, node, &hosts->kind, error))
        return false;
    return hosts->models ? check_models(file, node, hosts->models, error)
                         : check_sized(file, node, hosts->spec, error);
}

static const YamlTable host_kind_table = {
    YAML_FIELDS({YAML_SPLICE(HostKind, spec), .table = &host_spec_table, .indirect = true},
                {YAML_KEY("count", yaml_int, HostKind, kind.count), .max = SCENARIO_MAX_HOSTS},
                {YAML_KEY("up", yaml_int, HostKind, up), .word = "all", .word_value = NO_LIMIT},
                {YAML_KEY("can_power", yaml_bool, HostKind, can_power)},
                {YAML_KEY("models", yaml_list, HostKind, models), .table = &host_spec_table}),
    .check = check_host_kind,
    .create = create_host_kind,
    .destroy = free_host_kind,
};

static void *create_vm_kind(void)
{
    VmKind vms = {
        .kind.count = NO_LIMIT,
        .least_scale = 1,
        .memory_share = 1,
        .arrivals = {.every_ms = -1, .chance = 1},
        .max_wait_ms = INT64_MAX,
        .load = default_load,
    };

    return g_memdup2(&vms, sizeof vms);
}

static void free_vm_kind(void *data)
{
    VmKind *vms = data;

    g_free(vms->kind.name);
    g_strfreev(vms->templates);
    g_free(vms);
}

static bool check_vm_kind(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Scenario *scenario = file->context;
    const VmKind *vms = value;
    const YamlNode *templates = yaml_at(node, "templates");

    if (!vms->templates[0])
        return yaml_expected(file, templates, "at least one template", error);
    for (size_t i = 0; vms->templates[i]; i++) {
        if (!settings_template(scenario->settings, vms->templates[i]))
            return yaml_expected(file, yaml_item(templates, i),
                                 "a built-in template or one of settings.templates", error);
    }
    if (vms->kind.count == NO_LIMIT && (vms->arrivals.every_ms <= 0 || scenario->duration_ms == 0))
        return yaml_fail(file, node, error,
                         "\"count\" is required, unless they keep arriving for a given duration");
    if (vms->arrivals.users > 0 ? vms->arrivals.every_ms == 0
                                : yaml_get(yaml_get(node, "arrivals"), "chance") != NULL)
        return yaml_fail(file, yaml_at(node, "arrivals"), error,
                         "rounds need \"users\", and an \"every\" above 0s");
    if (vms->autostart && vms->arrivals.every_ms >= 0)
        return yaml_fail(file, yaml_at(node, "autostart"), error,
                         "VMs that arrive are started without autostart");
    if (vms->runs_containers && yaml_get(node, "load"))
        return yaml_fail(file, yaml_at(node, "load"), error,
                         "the load of these VMs is that of their containers");
    return true;
}

static const YamlTable vm_kind_table = {
    YAML_FIELDS({YAML_SPLICE(VmKind, kind), .table = &kind_table},
                {YAML_KEY("templates", yaml_strings, VmKind, templates), .required = true},
                {YAML_KEY("least_scale", yaml_share, VmKind, least_scale)},
                {YAML_KEY("memory_used", yaml_share, VmKind, memory_share)},
                {YAML_KEY("arrivals", yaml_struct, VmKind, arrivals), .table = &arrivals_table},
                {YAML_KEY("life", lifetime_type, VmKind, life)},
                {TIME("max_wait", VmKind, max_wait_ms), .word = "none", .word_value = INT64_MAX},
                {YAML_KEY("autostart", yaml_bool, VmKind, autostart)},
                {YAML_KEY("runs_containers", yaml_bool, VmKind, runs_containers)},
                {YAML_KEY("load", yaml_struct, VmKind, load), .table = &load_table}),
    .check = check_vm_kind,
    .create = create_vm_kind,
    .destroy = free_vm_kind,
};

static void *create_container_kind(void)
{
    ContainerKind containers = {.kind.count = 1, .load = default_load};

    containers.load.mean = 1;
    return g_memdup2(&containers, sizeof containers);
}

static void free_container_kind(void *data)
{
    g_free(((ContainerKind *)data)->kind.name);
    g_free(data);
}

static const YamlTable container_kind_table = {
    YAML_FIELDS({YAML_SPLICE(ContainerKind, kind), .table = &kind_table},
                {YAML_KEY("cpu", yaml_number, ContainerKind, cpu), .required = true,
                 .positive = true, .max = MAX_THREADS},
                {YAML_KEY("memory", yaml_size, ContainerKind, memory_bytes), .required = true},
                {YAML_KEY("life", lifetime_type, ContainerKind, life)},
                {YAML_KEY("load", yaml_struct, ContainerKind, load), .table = &load_table}),
    .create = create_container_kind,
    .destroy = free_container_kind,
};

static void *create_failure(void)
{
    NamedFailure named = {.failure = {.length_ms = FOREVER, .recover_ms = FOREVER}};

    return g_memdup2(&named, sizeof named);
}

static void free_failure(void *data)
{
    g_free(((NamedFailure *)data)->host);
    g_free(data);
}

static bool check_failure(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Scenario *scenario = file->context;
    const Failure *failure = &((const NamedFailure *)value)->failure;

    if (failure->recover_ms != FOREVER && scenario->recovery.mode == RECOVERY_OFF)
        return yaml_fail(file, yaml_at(node, "recover_after"), error,
                         "this needs a recovery.mode of manual or auto");
    if (failure->confirm_down && failure->recover_ms == FOREVER)
        return yaml_fail(file, yaml_at(node, "confirm_down"), error,
                         "this needs \"recover_after\"");
    return true;
}

static const char *const failure_type_names[] = {"crash", "agent", "network", NULL};

static const YamlTable failure_table = {
    YAML_FIELDS(
        {YAML_KEY("host", yaml_string, NamedFailure, host), .required = true},
        {TIME("at", NamedFailure, failure.at_ms), .required = true},
        {YAML_KEY("type", yaml_enum, NamedFailure, failure.type), .names = failure_type_names},
        {TIME("for", NamedFailure, failure.length_ms)},
        {TIME("recover_after", NamedFailure, failure.recover_ms)},
        {YAML_KEY("confirm_down", yaml_bool, NamedFailure, failure.confirm_down)}),
    .check = check_failure,
    .create = create_failure,
    .destroy = free_failure,
};

static bool check_scenario(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const Scenario *scenario = value;
    bool arrive_over_time = false, run_containers = false;

    for (guint i = 0; i < scenario->vms->len; i++) {
        const VmKind *vms = scenario->vms->pdata[i];

        arrive_over_time |= vms->arrivals.every_ms > 0;
        run_containers |= vms->runs_containers;
    }
    if (scenario->duration_ms == 0 && !arrive_over_time)
        return yaml_fail(file, node, error,
                         "\"duration\" is required, unless VMs arrive over time");
    if (scenario->containers->len > 0 && !run_containers)
        return yaml_fail(file, yaml_at(node, "containers"), error,
                         "no kind of VM has runs_containers: true");
    return yaml_check_unique(file, yaml_get(node, "hosts"), "name", error) &&
           yaml_check_unique(file, yaml_get(node, "vms"), "name", error) &&
           yaml_check_unique(file, yaml_get(node, "containers"), "name", error);
}

/* The lists' checks need the duration, the settings and `recovery`, so those come first. */
static const YamlTable scenario_table = {
    YAML_FIELDS(
        {TIME("duration", Scenario, duration_ms), .positive = true},
        {TIME("step", Scenario, step_ms), .min = SECOND_MS},
        {TIME("warm_up", Scenario, warm_up_ms)},
        {YAML_KEY("settings", yaml_struct, Scenario, settings), .table = &settings_table,
         .indirect = true},
        {YAML_KEY("recovery", yaml_struct, Scenario, recovery), .table = &recovery_table},
        {YAML_KEY("rules", yaml_list, Scenario, rules), .table = &rule_table},
        {YAML_KEY("hosts", yaml_list, Scenario, hosts), .table = &host_kind_table,
         .required = true},
        {YAML_KEY("vms", yaml_list, Scenario, vms), .table = &vm_kind_table, .required = true},
        {YAML_KEY("containers", yaml_list, Scenario, containers), .table = &container_kind_table},
        {YAML_KEY("failures", yaml_list, Scenario, failures), .table = &failure_table}),
    .check = check_scenario,
};

static Scenario *read_scenario(YamlFile *file, GError **error)
{
    g_autoptr(Scenario) scenario = g_new(Scenario, 1);

    *scenario = (Scenario){
        .path = g_strdup(file->name),
        .step_ms = MINUTE_MS,
        .settings = settings_new(),
        .rules = rule_array_new(),
        .hosts = g_ptr_array_new(),
        .vms = g_ptr_array_new(),
        .containers = g_ptr_array_new(),
        .failures = g_ptr_array_new(),
        .recovery = RECOVERY_DEFAULTS,
    };
    file->context = scenario;
    return yaml_read(file, &file->root, &scenario_table, scenario, error)
               ? g_steal_pointer(&scenario)
               : NULL;
}

Scenario *scenario_load(const char *path, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_load(path, FILE_LIMITS, error);

    return file ? read_scenario(file, error) : NULL;
}

Scenario *scenario_parse(const char *text, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_parse("scenario", text, error);

    return file ? read_scenario(file, error) : NULL;
}

void scenario_free(Scenario *scenario)
{
    g_free(scenario->path);
    settings_unref(scenario->settings);
    g_ptr_array_unref(scenario->rules);
    g_ptr_array_unref(scenario->hosts);
    g_ptr_array_unref(scenario->vms);
    g_ptr_array_unref(scenario->containers);
    g_ptr_array_unref(scenario->failures);
    g_clear_pointer(&scenario->recordings, g_ptr_array_unref);
    g_free(scenario);
}

static Kind *find_kind(const Scenario *scenario, const char *name, GError **error)
{
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    Kind *found = NULL;

    g_ptr_array_extend(kinds, scenario->hosts, NULL, NULL);
    g_ptr_array_extend(kinds, scenario->vms, NULL, NULL);
    g_ptr_array_extend(kinds, scenario->containers, NULL, NULL);
    for (guint i = 0; i < kinds->len; i++) {
        Kind *kind = kinds->pdata[i];

        g_ptr_array_add(names, kind->name);
        if (!g_str_equal(kind->name, name))
            continue;
        if (found) {
            error_set(error, ERROR_INVALID, "two kinds are named \"%s\"", name);
            return NULL;
        }
        found = kind;
    }
    if (!found)
        text_unknown(error, "kind", name, (const char *const *)names->pdata, names->len);
    return found;
}

bool scenario_set_count(Scenario *scenario, const char *assignment, GError **error)
{
    const char *equals = strrchr(assignment, '=');
    guint64 count;

    if (!equals || !g_ascii_string_to_unsigned(equals + 1, 10, 0, SCENARIO_MAX_VMS, &count, NULL))
        return error_set(error, ERROR_INVALID,
                         "expected a kind and a count of at most %d, as in web=200, not \"%s\"",
                         SCENARIO_MAX_VMS, assignment);

    g_autofree char *name = g_strndup(assignment, equals - assignment);
    Kind *kind = find_kind(scenario, name, error);

    if (kind)
        kind->count = (int)count;
    return kind != NULL;
}

bool scenario_use_planetlab(Scenario *scenario, const char *directory, GError **error)
{
    bool wanted = false;

    for (guint i = 0; i < scenario->vms->len; i++)
        wanted |= ((const VmKind *)scenario->vms->pdata[i])->load.planetlab;
    for (guint i = 0; i < scenario->containers->len; i++)
        wanted |= ((const ContainerKind *)scenario->containers->pdata[i])->load.planetlab;
    if (!wanted)
        return error_set(error, ERROR_INVALID, "%s: no load has planetlab: true", scenario->path);
    scenario->recordings = load_read_recordings(directory, error);
    return scenario->recordings != NULL;
}

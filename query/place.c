/* Chooses a host for a new VM that the caller will start itself. */
#include "query/query.h"

#include "base/text.h"
#include "base/units.h"
#include "codec/tables.h"

const Template *query_find_template(const Settings *settings, const char *name, GError **error)
{
    const Template *template = settings_template(settings, name);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (template)
        return template;
    g_autoptr(GPtrArray) all = settings_all_templates(settings);
    for (guint i = 0; i < all->len; i++)
        g_ptr_array_add(names, ((const Template *)all->pdata[i])->name);
    text_unknown(error, "template", name, (const char *const *)names->pdata, names->len);
    return NULL;
}

/* Explicit parameters override the template. */
static bool read_size(VmSpec *spec, const json_t *params, const Template *template, GError **error)
{
    int64_t vcpus = json_get_integer(params, "vcpus");
    const char *memory = json_get_text(params, "memory");

    if (vcpus > MAX_THREADS)
        return error_set(error, ERROR_INVALID, "vcpus: expected %d at most", MAX_THREADS);
    spec->vcpus = vcpus > 0 ? (int)vcpus : template->vcpus;
    spec->memory_bytes = template->memory_bytes;
    spec->network_bytes_per_s = template->network_bytes_per_s;
    if (memory && !units_parse_size(memory, &spec->memory_bytes, error)) {
        g_prefix_error(error, "memory: ");
        return false;
    }
    return (spec->vcpus > 0 && spec->memory_bytes > 0) ||
           error_set(error, ERROR_INVALID, "expected vcpus and memory above 0, or a template");
}

/* Adds the VM that `params` describe to the snapshot. Returns its index, or NO_VM on error. */
static int add_waiting_vm(Snapshot *snapshot, const json_t *params, GError **error)
{
    static const Template none = {0};
    const char *name = json_get_text(params, "name");
    const char *template_name = json_get_text(params, "template");
    const Template *template =
        template_name ? query_find_template(snapshot->settings, template_name, error) : &none;
    g_autoptr(VmSpec) spec = vm_spec_new(name ? name : "the new VM");
    g_autofree const char **tags = json_get_texts(params, "tag");

    if (!template || !read_size(spec, params, template, error))
        return NO_VM;
    spec->template_name = g_strdup(template_name);
    spec->tags = g_strdupv((char **)tags);
    snapshot_add_vm(snapshot, vm_make(vm_spec_ref(spec), NO_HOST))->cpu_used = template->cpu_used;
    return snapshot->vm_count - 1;
}

json_t *query_place(Snapshot *snapshot, const json_t *params, GError **error)
{
    const Policy *policy = what_if_apply(snapshot, params, error);
    int vm = policy ? add_waiting_vm(snapshot, params, error) : NO_VM;

    if (vm == NO_VM || !planner_can_ever_place(snapshot, vm, error))
        return NULL;

    g_autoptr(Plan) plan = planner_place(snapshot, policy, vm, error);
    if (!plan)
        return NULL;

    const Action *start = &g_array_index(plan->actions, Action, 0);
    const Host *host = &snapshot->hosts[start->to];

    /* The caller will start the VM at once, so the room must exist already. */
    if (start->type != ACTION_START || start->vm != vm || host->booting) {
        error_set(error, ERROR_REFUSED, "no host has room just now, but submit would %s",
                  start->type == ACTION_MIGRATE ? "make some by moving other VMs"
                                                : "start it on a host that is being powered on");
        return NULL;
    }
    return json_pack("{s:o, s:o}", "host", json_from_text(host->spec->name), "reason",
                     json_from_text(start->reason));
}

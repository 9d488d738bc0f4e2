#include "query/new_vm.h"

#include "base/text.h"
#include "base/units.h"
#include "codec/tables.h"

/* A thread of speed 1.0 may be slower than a real one, but a percentage should be refused. */
#define MOST_THREADS_PER_VCPU 5.0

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

static bool read_cpu_used(const json_t *params, const VmSpec *spec, double *cpu_used,
                          GError **error)
{
    const char *text = json_get_text(params, "cpu_used");

    if (!text || (units_parse_number(text, cpu_used, NULL) && *cpu_used >= 0 &&
                  *cpu_used <= MOST_THREADS_PER_VCPU * spec->vcpus))
        return true;
    return error_set(error, ERROR_INVALID,
                     "cpu_used: expected the threads that a VM of %d vCPU%s keeps busy, such as "
                     "0.5, not \"%s\"",
                     spec->vcpus, spec->vcpus == 1 ? "" : "s", text);
}

int new_vm_add(Snapshot *snapshot, const json_t *params, GError **error)
{
    static const Template none = {0};
    const char *name = json_get_text(params, "name");
    const char *template_name = json_get_text(params, "template");
    const Template *template =
        template_name ? query_find_template(snapshot->settings, template_name, error) : &none;
    g_autoptr(VmSpec) spec = vm_spec_new(name ? name : "the new VM");
    g_autofree const char **tags = json_get_texts(params, "tag");
    double cpu_used = template ? template->cpu_used : 0;

    if (!template || !read_size(spec, params, template, error) ||
        !read_cpu_used(params, spec, &cpu_used, error))
        return NO_VM;
    spec->template_name = g_strdup(template_name);
    spec->tags = g_strdupv((char **)tags);
    snapshot_add_vm(snapshot, vm_make(vm_spec_ref(spec), NO_HOST))->cpu_used = cpu_used;
    return snapshot->vm_count - 1;
}

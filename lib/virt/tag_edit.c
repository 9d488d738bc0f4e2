#include "virt/tag_edit.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "model/rule.h"
#include "virt/metadata.h"

static bool adds_rules(const TagEdit *edit)
{
    return edit->apart || edit->together || edit->only_on || edit->never_on;
}

bool tag_edit_is_empty(const TagEdit *edit)
{
    return !(edit->tags && *edit->tags) && !edit->removals && !edit->clear && !edit->movable &&
           !edit->template_name && !edit->network && !edit->priority && !edit->reserved_cpu &&
           !edit->reserved_memory && !adds_rules(edit);
}

/* Refuses control characters and outer spaces, which XML would drop or alter. */
static bool check_words(char *const *words, GError **error)
{
    for (char *const *word = words; word && *word; word++) {
        g_autofree char *plain = g_strstrip(text_printable(*word));
        if (!*plain || !g_str_equal(plain, *word))
            return error_set(error, ERROR_INVALID,
                             "expected a name with no control characters and no space at either "
                             "end, not \"%s\"",
                             *word);
    }
    return true;
}

static void remove_rules(VmSpec *spec, const char *name)
{
    for (unsigned i = spec->rules ? spec->rules->len : 0; i-- > 0;) {
        if (g_str_equal(((Rule *)spec->rules->pdata[i])->name, name))
            g_ptr_array_remove_index(spec->rules, i);
    }
}

static void remove_named(VmSpec *spec, const char *name)
{
    g_auto(GStrv) before = g_steal_pointer(&spec->tags);
    for (char **tag = before; tag && *tag; tag++) {
        if (!g_str_equal(*tag, name))
            strings_add(&spec->tags, *tag);
    }
    remove_rules(spec, name);
}

static gboolean is_named(const void *rule, const void *name)
{
    return g_str_equal(((const Rule *)rule)->name, name);
}

/* A rule keeps its place in the list, so that setting it again changes nothing. */
static Rule *set_rule(const TagEdit *edit, VmSpec *spec, const char *name, RuleType type)
{
    if (!spec->rules)
        spec->rules = rule_array_new();

    guint place = spec->rules->len;
    g_ptr_array_find_with_equal_func(spec->rules, name, is_named, &place);
    remove_rules(spec, name);

    Rule *rule = rule_new(name, type);
    rule->hard = !edit->soft;
    rule->yield_on_drain = edit->yield_on_drain;
    g_ptr_array_insert(spec->rules, (int)place, rule);
    return rule;
}

/* Rules with the same name are merged across VMs, so this rule's name includes the VM's. */
static void set_host_rule(const TagEdit *edit, VmSpec *spec, RuleType type, GStrv hosts)
{
    if (!hosts)
        return;
    g_autofree char *name = g_strdup_printf("%s-%s", spec->name, rule_type_name(type));
    HostSelector *selector = &set_rule(edit, spec, name, type)->hosts;
    for (char **host = hosts; *host; host++)
        strings_add(strchr(*host, '=') ? &selector->labels : &selector->names, *host);
}

static bool set_number(const char *attribute, const char *text, VmSpec *spec, GError **error)
{
    if (!text || metadata_parse_number(attribute, *text ? text : "0", spec, error))
        return true;

    g_autofree char *option = g_strdelimit(g_strdup(attribute), "_", '-');
    g_prefix_error(error, "--%s: ", option);
    return false;
}

static bool set_values(const TagEdit *edit, VmSpec *spec, GError **error)
{
    if (edit->template_name)
        replace_text(&spec->template_name, *edit->template_name ? edit->template_name : NULL);
    if (!set_number("network", edit->network, spec, error) ||
        !set_number("priority", edit->priority, spec, error) ||
        !set_number("reserved_cpu", edit->reserved_cpu, spec, error) ||
        !set_number("reserved_memory", edit->reserved_memory, spec, error))
        return false;
    if (!edit->movable)
        return true;

    int movable = *edit->movable ? strings_index(movable_names, edit->movable) : MOVABLE_ALWAYS;
    if (movable < 0)
        return text_unknown(error, "value of --movable", edit->movable, movable_names,
                            g_strv_length((GStrv)movable_names));
    spec->movable_given = *edit->movable != '\0';
    spec->movable = (Movable)movable;
    return true;
}

static bool apply(const TagEdit *edit, VmSpec *spec, GError **error)
{
    for (char **name = edit->removals; name && *name; name++)
        remove_named(spec, *name);
    strings_add_all(&spec->tags, edit->tags);
    for (char **name = edit->apart; name && *name; name++)
        set_rule(edit, spec, *name, RULE_APART)->across = g_strdup(edit->across);
    for (char **name = edit->together; name && *name; name++)
        set_rule(edit, spec, *name, RULE_TOGETHER);
    set_host_rule(edit, spec, RULE_ONLY_ON, edit->only_on);
    set_host_rule(edit, spec, RULE_NEVER_ON, edit->never_on);
    return set_values(edit, spec, error);
}

bool tag_edit_check(const TagEdit *edit, GError **error)
{
    if (edit->across && !edit->apart)
        return error_set(error, ERROR_INVALID, "--across goes with --apart");
    if ((edit->soft || edit->yield_on_drain) && !adds_rules(edit))
        return error_set(error, ERROR_INVALID,
                         "--soft and --yield-on-drain go with --apart, --together, --only-on or "
                         "--never-on");
    char *template_name = edit->template_name && *edit->template_name ? edit->template_name : NULL;
    g_autoptr(VmSpec) trial = vm_spec_new("");
    return check_words(edit->tags, error) && check_words(edit->apart, error) &&
           check_words(edit->together, error) && check_words(edit->only_on, error) &&
           check_words(edit->never_on, error) &&
           check_words((char *[]){edit->across, NULL}, error) &&
           check_words((char *[]){template_name, NULL}, error) && apply(edit, trial, error);
}

/* One of the two copies that libvirt keeps: for the running domain, and in its definition. */
typedef struct {
    unsigned which;
    VmSpec *spec;
    char *before; /* from metadata_format(); "" if it could not be read */
} MetadataCopy;

typedef struct {
    MetadataCopy of[2];
    int count;
} Copies;

static void copies_clear(Copies *copies)
{
    for (int i = 0; i < copies->count; i++) {
        vm_spec_unref(copies->of[i].spec);
        g_free(copies->of[i].before);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copies, copies_clear)

static bool load_copy(virDomain *domain, unsigned which, bool clear, Copies *copies, GError **error)
{
    const char *name = virDomainGetName(domain);
    g_autoptr(VmSpec) spec = vm_spec_new(name);
    bool loaded = metadata_load(domain, which, spec, clear ? NULL : error);
    if (!loaded && !clear) {
        g_prefix_error(error, "the placerd metadata of %s (which --clear discards): ", name);
        return false;
    }
    copies->of[copies->count++] =
        (MetadataCopy){which, clear ? vm_spec_new(name) : vm_spec_ref(spec),
                       loaded ? metadata_format(spec) : g_strdup("")};
    return true;
}

static bool load_copies(virDomain *domain, bool clear, Copies *copies, GError **error)
{
    int active = virDomainIsActive(domain);
    int persistent = active < 0 ? -1 : virDomainIsPersistent(domain);
    if (persistent < 0)
        return virt_error(error, "cannot read the state of the VM");
    return (!active || load_copy(domain, VIR_DOMAIN_AFFECT_LIVE, clear, copies, error)) &&
           ((active && !persistent) ||
            load_copy(domain, VIR_DOMAIN_AFFECT_CONFIG, clear, copies, error));
}

static bool check_removals(const TagEdit *edit, const Copies *copies, GError **error)
{
    g_auto(GStrv) names = g_new0(char *, 1);
    for (int i = 0; i < copies->count; i++) {
        const VmSpec *spec = copies->of[i].spec;
        strings_add_all(&names, spec->tags);
        for (unsigned n = 0; spec->rules && n < spec->rules->len; n++)
            strings_add(&names, ((Rule *)spec->rules->pdata[n])->name);
    }
    for (char **name = edit->removals; name && *name; name++) {
        if (!strings_contain(names, *name))
            return text_unknown(error, "tag or rule", *name, (const char *const *)names,
                                g_strv_length(names));
    }
    return true;
}

/* Only a new reservation is checked, so that a VM that has shrunk can still be tagged. */
static bool check_reservations(const TagEdit *edit, virDomain *domain, GError **error)
{
    virDomainInfo info;
    if (!edit->reserved_cpu && !edit->reserved_memory)
        return true;
    if (virDomainGetInfo(domain, &info) < 0)
        return virt_error(error, "cannot read the size of the VM");

    g_autoptr(VmSpec) spec = vm_spec_new(virDomainGetName(domain));
    spec->vcpus = info.nrVirtCpu;
    spec->memory_bytes = (int64_t)info.maxMem * KIB;
    return set_values(edit, spec, error) && vm_spec_check_reservations(spec, error);
}

VmSpec *tag_edit_run(const TagEdit *edit, virDomain *domain, bool *changed, GError **error)
{
    g_auto(Copies) copies = {0};
    *changed = false;
    if (!load_copies(domain, edit->clear, &copies, error) ||
        (edit->strict && !check_removals(edit, &copies, error)) ||
        !check_reservations(edit, domain, error))
        return NULL;
    for (int i = 0; i < copies.count; i++) {
        const MetadataCopy *copy = &copies.of[i];
        if (!apply(edit, copy->spec, error))
            return NULL;

        g_autofree char *after = metadata_format(copy->spec);
        if (g_strcmp0(after, copy->before) == 0)
            continue;
        if (!metadata_store(domain, copy->which, copy->spec, error)) {
            g_prefix_error(error, "%s", *changed ? "changed only until the VM stops: " : "");
            return NULL;
        }
        *changed = true;
    }
    return vm_spec_ref(copies.of[0].spec);
}

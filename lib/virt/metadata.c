#include "virt/metadata.h"

#include "base/units.h"
#include "model/cpu_set.h"

static const char *const truth_names[] = {"false", "true", NULL};

/* Reads the attribute at `path` as one of `names`. If it is absent, `index` is unchanged. */
static bool read_choice(xmlNode *element, const char *path, const char *const *names, int *index,
                        GError **error)
{
    g_autofree char *word = xml_text(element, path);
    if (!word)
        return true;
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], word) == 0) {
            *index = i;
            return true;
        }
    }
    g_autofree char *choices = g_strjoinv(", ", (char **)names);
    return error_set(error, ERROR_INVALID, "%s \"%.64s\" is not one of %s", path + 1, word,
                     choices);
}

/* Refuses unknown names, because ignoring a misspelt "movable" would let a VM be migrated. */
static bool check_names(xmlNode *element, const char *const *attributes,
                        const char *const *children, GError **error)
{
    for (const xmlAttr *each = element->properties; each; each = each->next) {
        if (!g_strv_contains(attributes, (const char *)each->name))
            return error_set(error, ERROR_INVALID, "<%s> has no attribute \"%.64s\"",
                             (const char *)element->name, (const char *)each->name);
    }
    for (xmlNode *each = xmlFirstElementChild(element); each; each = xmlNextElementSibling(each)) {
        if (!g_strv_contains(children, (const char *)each->name))
            return error_set(error, ERROR_INVALID, "<%.64s> does not belong in <%s>",
                             (const char *)each->name, (const char *)element->name);
    }
    return true;
}

static bool check_sizes(xmlNode *element, GError **error)
{
    g_autoptr(GPtrArray) items = xml_nodes(element, ".//*");
    if (items->len > METADATA_MAX_ITEMS)
        return error_set(error, ERROR_INVALID, "%u elements are more than the limit of %d",
                         items->len, METADATA_MAX_ITEMS);
    g_auto(GStrv) texts = xml_texts(element, ".//*[not(*)] | .//@*");
    for (char **text = texts; text && *text; text++) {
        if (strlen(*text) > METADATA_MAX_TEXT_BYTES)
            return error_set(error, ERROR_INVALID, "a value is longer than the limit of %d bytes",
                             METADATA_MAX_TEXT_BYTES);
    }
    return true;
}

static bool read_rule(xmlNode *element, GPtrArray *rules, GError **error)
{
    static const char *const attributes[] = {"name",   "type",           "hard",
                                             "across", "yield_on_drain", NULL};
    static const char *const children[] = {"host", "label", NULL};
    int type = -1;
    int hard = true;
    int yields = false;
    if (!check_names(element, attributes, children, error) ||
        !read_choice(element, "@type", rule_type_names, &type, error) ||
        !read_choice(element, "@hard", truth_names, &hard, error) ||
        !read_choice(element, "@yield_on_drain", truth_names, &yields, error))
        return false;
    g_autofree char *name = xml_text(element, "@name");
    if (!name || type < 0)
        return error_set(error, ERROR_INVALID, "a <rule> needs a name and a type");

    Rule *rule = rule_new(name, (RuleType)type);
    g_ptr_array_add(rules, rule);
    rule->hard = hard;
    rule->yield_on_drain = yields;
    rule->across = xml_text(element, "@across");
    rule->hosts.names = xml_texts(element, "*[local-name()='host']");
    rule->hosts.labels = xml_texts(element, "*[local-name()='label']");
    return rule_check_metadata(rule, error);
}

static bool parse_priority(const char *text, int *priority, GError **error)
{
    gint64 number = 0;
    if (!g_ascii_string_to_signed(text, 10, -MAX_PRIORITY, MAX_PRIORITY, &number, NULL))
        return error_set(error, ERROR_INVALID,
                         "expected a priority that is a whole number from %d to %d, not \"%.64s\"",
                         -MAX_PRIORITY, MAX_PRIORITY, text);
    *priority = (int)number;
    return true;
}

static bool parse_network(const char *text, int64_t *bytes_per_s, GError **error)
{
    return units_parse_rate(text, bytes_per_s, error) &&
           (*bytes_per_s <= TIB ||
            error_set(error, ERROR_INVALID, "network \"%s\" is above the limit of 1 TiB/s", text));
}

static bool parse_reserved_cpu(const char *text, double *threads, GError **error)
{
    return (units_parse_number(text, threads, NULL) && *threads >= 0 && *threads <= CPU_SET_SIZE) ||
           error_set(error, ERROR_INVALID,
                     "expected a number of threads to reserve, such as 1.5, not \"%.64s\"", text);
}

static bool parse_reserved_memory(const char *text, int64_t *bytes, GError **error)
{
    return units_parse_size(text, bytes, error) &&
           (*bytes <= PIB || error_set(error, ERROR_INVALID,
                                       "reserved_memory \"%s\" is above the limit of 1 PiB", text));
}

static const char *const metadata_numbers[] = {"network", "priority", "reserved_cpu",
                                               "reserved_memory", NULL};

bool metadata_parse_number(const char *attribute, const char *text, VmSpec *spec, GError **error)
{
    if (g_str_equal(attribute, "network"))
        return parse_network(text, &spec->network_bytes_per_s, error);
    if (g_str_equal(attribute, "priority"))
        return parse_priority(text, &spec->priority, error);
    if (g_str_equal(attribute, "reserved_cpu"))
        return parse_reserved_cpu(text, &spec->reserved_cpu, error);
    return parse_reserved_memory(text, &spec->reserved_memory_bytes, error);
}

static bool read_numbers(xmlNode *element, VmSpec *spec, GError **error)
{
    for (const char *const *attribute = metadata_numbers; *attribute; attribute++) {
        g_autofree char *path = g_strconcat("@", *attribute, NULL);
        g_autofree char *text = xml_text(element, path);
        if (text && !metadata_parse_number(*attribute, text, spec, error))
            return false;
    }
    return true;
}

bool metadata_read(xmlNode *element, VmSpec *spec, GError **error)
{
    static const char *const attributes[] = {
        "movable", "template", "network", "priority", "reserved_cpu", "reserved_memory", NULL};
    static const char *const children[] = {"tag", "rule", NULL};
    int movable = MOVABLE_ALWAYS;
    VmSpec numbers = {0};
    if (!check_sizes(element, error) || !check_names(element, attributes, children, error) ||
        !read_choice(element, "@movable", movable_names, &movable, error) ||
        !read_numbers(element, &numbers, error))
        return false;

    g_autoptr(GPtrArray) elements = xml_nodes(element, "*[local-name()='rule']");
    g_autoptr(GPtrArray) rules = elements->len > 0 ? rule_array_new() : NULL;
    for (unsigned i = 0; i < elements->len; i++) {
        if (!read_rule(elements->pdata[i], rules, error))
            return false;
    }
    spec->movable = (Movable)movable;
    spec->movable_given = xml_node(element, "@movable[normalize-space()]") != NULL;
    spec->network_bytes_per_s = numbers.network_bytes_per_s;
    spec->priority = numbers.priority;
    spec->reserved_cpu = numbers.reserved_cpu;
    spec->reserved_memory_bytes = numbers.reserved_memory_bytes;
    spec->template_name = xml_text(element, "@template");
    spec->tags = xml_texts(element, "*[local-name()='tag']");
    spec->rules = g_steal_pointer(&rules);
    return true;
}

G_GNUC_PRINTF(2, 3) static void append_escaped(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, text);
}

static void append_elements(GString *out, const char *name, GStrv texts)
{
    for (char **text = texts; text && *text; text++)
        append_escaped(out, "<%s>%s</%s>", name, *text, name);
}

static void append_rule(GString *out, const Rule *rule)
{
    append_escaped(out, "<rule name='%s' type='%s'", rule->name, rule_type_name(rule->type));
    if (!rule->hard)
        g_string_append(out, " hard='false'");
    if (rule->yield_on_drain)
        g_string_append(out, " yield_on_drain='true'");
    if (rule->across)
        append_escaped(out, " across='%s'", rule->across);
    g_string_append_c(out, '>');
    append_elements(out, "host", rule->hosts.names);
    append_elements(out, "label", rule->hosts.labels);
    g_string_append(out, "</rule>");
}

char *metadata_format(const VmSpec *spec)
{
    g_autoptr(GString) out = g_string_new("<vm");
    if (spec->movable_given || spec->movable != MOVABLE_ALWAYS)
        append_escaped(out, " movable='%s'", movable_name(spec->movable));
    if (spec->template_name)
        append_escaped(out, " template='%s'", spec->template_name);
    if (spec->network_bytes_per_s > 0)
        append_escaped(out, " network='%s'", units_exact_rate(spec->network_bytes_per_s).text);
    if (spec->priority != 0)
        append_escaped(out, " priority='%d'", spec->priority);
    if (spec->reserved_cpu > 0)
        append_escaped(out, " reserved_cpu='%s'", units_exact_number(spec->reserved_cpu).text);
    if (spec->reserved_memory_bytes > 0)
        append_escaped(out, " reserved_memory='%s'",
                       units_exact_size(spec->reserved_memory_bytes).text);
    g_string_append_c(out, '>');
    append_elements(out, "tag", spec->tags);
    for (unsigned i = 0; spec->rules && i < spec->rules->len; i++)
        append_rule(out, spec->rules->pdata[i]);
    return g_str_equal(out->str, "<vm>") ? NULL : g_strconcat(out->str, "</vm>", NULL);
}

static bool parse(const char *xml, VmSpec *spec, GError **error)
{
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "vm", error);
    return document && metadata_read(xmlDocGetRootElement(document), spec, error);
}

bool metadata_load(virDomain *domain, unsigned which, VmSpec *spec, GError **error)
{
    g_autofree char *xml =
        virDomainGetMetadata(domain, VIR_DOMAIN_METADATA_ELEMENT, METADATA_NAMESPACE, which);
    if (xml)
        return parse(xml, spec, error);
    return virGetLastErrorCode() == VIR_ERR_NO_DOMAIN_METADATA ||
           virt_error(error, "cannot read the metadata of %s", spec->name);
}

bool metadata_store(virDomain *domain, unsigned which, const VmSpec *spec, GError **error)
{
    g_autofree char *xml = metadata_format(spec);
    g_autoptr(VmSpec) read_back = vm_spec_new(spec->name);
    if (xml && !parse(xml, read_back, error))
        return false;
    return virDomainSetMetadata(domain, VIR_DOMAIN_METADATA_ELEMENT, xml,
                                xml ? METADATA_PREFIX : NULL, METADATA_NAMESPACE, which) == 0 ||
           virt_error(error, "cannot set the metadata of %s", spec->name);
}

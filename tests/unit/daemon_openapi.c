/* docs/openapi.yaml against the table of routes. The lab's test_openapi.py checks the replies. */
#include "base/strings.h"
#include "base/yaml_file.h"
#include "daemon/api/routes.h"
#include "suite.h"

static const char *const type_names[] = {[PARAM_TEXT] = "string",
                                         [PARAM_TEXTS] = "array",
                                         [PARAM_FLAG] = "boolean",
                                         [PARAM_NUMBER] = "integer",
                                         [PARAM_FIGURE] = "number"};

static void add_route(GStrv *facts, const char *method, const char *path)
{
    g_autofree char *upper = g_ascii_strup(method, -1);
    g_autofree char *fact = g_strconcat(upper, " ", path, NULL);

    strings_add(facts, fact);
}

static void add_param(GStrv *facts, const char *path, const char *name, const char *type,
                      bool required)
{
    g_autofree char *fact =
        g_strdup_printf("%s %s %s (%s)", path, required ? "needs" : "takes", name, type);

    strings_add(facts, fact);
}

static GStrv facts_of_table(void)
{
    GStrv facts = NULL;

    for (const Route *route = routes; route->path; route++) {
        add_route(&facts, route->method, route->path);
        for (const Param *param = route->params; param->name; param++)
            add_param(&facts, route->path, param->name, type_names[param->type], param->required);
    }
    return facts;
}

static void add_query(GStrv *facts, const char *path, const YamlNode *list, const YamlNode *root)
{
    for (uint32_t i = 0; list && i < list->count; i++) {
        const YamlNode *param = &list->items[i];
        const YamlNode *link = yaml_get(param, "$ref");

        if (link)
            param = yaml_get(yaml_at(root, "components.parameters"), strrchr(link->text, '/') + 1);
        add_param(facts, path, yaml_get(param, "name")->text, yaml_at(param, "schema.type")->text,
                  yaml_get(param, "required"));
    }
}

static void add_body(GStrv *facts, const char *path, const YamlNode *schema)
{
    const YamlNode *properties = yaml_get(schema, "properties");
    const YamlNode *required = yaml_get(schema, "required");

    for (uint32_t i = 0; properties && i < properties->count; i += 2) {
        const char *name = properties->items[i].text;
        bool needed = false;

        for (uint32_t k = 0; required && k < required->count; k++)
            needed |= g_str_equal(required->items[k].text, name);
        add_param(facts, path, name, yaml_get(&properties->items[i + 1], "type")->text, needed);
    }
}

static GStrv facts_of_file(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(YamlFile) file =
        yaml_file_load("docs/openapi.yaml", (YamlLimits){INT_MAX, INT_MAX}, &error);
    GStrv facts = NULL;

    ck_assert_msg(file, "%s", error ? error->message : "");
    const YamlNode *paths = yaml_get(&file->root, "paths");
    for (uint32_t i = 0; i < paths->count; i += 2) {
        const char *path = paths->items[i].text;
        const YamlNode *methods = &paths->items[i + 1];

        for (uint32_t k = 0; k < methods->count; k += 2) {
            const YamlNode *operation = &methods->items[k + 1];

            add_route(&facts, methods->items[k].text, path);
            add_query(&facts, path, yaml_get(operation, "parameters"), &file->root);
            add_body(&facts, path,
                     yaml_at(operation, "requestBody.content.application/json.schema"));
        }
    }
    return facts;
}

static void assert_within(GStrv some, GStrv all, const char *message)
{
    for (GStrv fact = some; *fact; fact++)
        ck_assert_msg(g_strv_contains((const char *const *)all, *fact), "%s: %s", message, *fact);
}

START_TEST(the_file_has_the_routes_and_parameters_that_are_served)
{
    g_auto(GStrv) served = facts_of_table();
    g_auto(GStrv) described = facts_of_file();

    assert_within(served, described, "docs/openapi.yaml lacks");
    assert_within(described, served, "only docs/openapi.yaml has");
}
END_TEST

SUITE(daemon_openapi, the_file_has_the_routes_and_parameters_that_are_served)

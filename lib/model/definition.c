#include "model/definition.h"

static void clear_task(void *data)
{
    g_free(((DefinitionTask *)data)->uuid);
}

static void clear_definition(void *data)
{
    Definition *definition = data;

    g_free(definition->uuid);
    g_free(definition->error);
    g_free(definition->xml);
    g_free(definition->nvram);
    g_free(definition->problem);
}

GArray *definition_task_array_new(void)
{
    GArray *tasks = g_array_new(false, false, sizeof(DefinitionTask));

    g_array_set_clear_func(tasks, clear_task);
    return tasks;
}

GArray *definition_array_new(void)
{
    GArray *definitions = g_array_new(false, false, sizeof(Definition));

    g_array_set_clear_func(definitions, clear_definition);
    return definitions;
}

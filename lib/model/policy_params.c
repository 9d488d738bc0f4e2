#include "model/policy_params.h"

static YamlField *keys;
static size_t key_count;
static char *default_block;

YamlTable policy_params_table = {.fields = (const YamlField[]){{0}}};

void policy_params_declare(const char *policy, const YamlTable *table, const void *defaults)
{
    size_t offset = policy_params_table.size;

    policy_params_table.size += (table->size / sizeof(max_align_t) + 1) * sizeof(max_align_t);
    default_block = g_realloc(default_block, policy_params_table.size);
    memcpy(default_block + offset, defaults, table->size);
    policy_params_table.fields = keys = g_renew(YamlField, keys, key_count + 2);
    keys[key_count++] = (YamlField){policy, &yaml_struct, offset, table->size, .table = table};
    keys[key_count] = (YamlField){0};
}

void *policy_params_copy(const void *block)
{
    return g_memdup2(block ? block : default_block, policy_params_table.size);
}

const void *policy_params_find(const void *block, const char *policy)
{
    for (size_t i = 0; i < key_count; i++) {
        if (g_str_equal(keys[i].key, policy))
            return (const char *)block + keys[i].offset;
    }
    return NULL;
}

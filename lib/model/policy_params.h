/*
 * The parameters that the policies declare. Every Settings holds those of all policies in one flat
 * block, so that a file may set them whichever policy is active.
 */
#pragma once

#include "base/yaml_table.h"

/*
 * policies/policies.c calls this for each policy before main(), and nothing changes afterwards.
 * `defaults` is a struct of `table->size` bytes, which must hold no pointers.
 */
void policy_params_declare(const char *policy, const YamlTable *table, const void *defaults);

/* Reads and writes a block. It has one key for each policy that has parameters. */
extern YamlTable policy_params_table;

/* Returns a copy of a block, or the defaults if `block` is NULL. Free it with g_free(). */
void *policy_params_copy(const void *block);

/* One policy's struct within a block, or NULL if that policy has no parameters. */
const void *policy_params_find(const void *block, const char *policy);

/*
 * A parsed YAML or JSON file: a tree that records each value's line and column. Aliases and `<<`
 * are already resolved, and duplicate keys refused. Nodes live as long as their file, which belongs
 * to one thread. yaml_file.h loads the tree, and yaml_table.h turns it into structs.
 *
 * Every failure is ERROR_INVALID, in the form FILE:LINE:COLUMN: hosts[2].memory: what was expected
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define YAML_MAX_DEPTH 32

typedef enum {
    NODE_NULL,
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAPPING,
} YamlKind;

typedef struct YamlNode YamlNode;
struct YamlNode {
    YamlKind kind;
    uint32_t count; /* of `items`; in a mapping, keys and values alternate */
    uint32_t line;
    uint32_t column;
    union {
        const char *text;
        const YamlNode *items;
    };
};

typedef struct {
    char *name;      /* for messages */
    char *directory; /* the base of relative paths */
    bool has_lines;
    YamlNode root;
    void *context; /* for the caller's own types and checks */
    GStringChunk *texts;
    GPtrArray *blocks;
} YamlFile;

/* NULL if the key is absent or has no value, or if `mapping` is NULL or not a mapping. */
const YamlNode *yaml_get(const YamlNode *mapping, const char *key);

/*
 * These find the node to blame for an error found after reading. They never return NULL: if the
 * value is absent, they return the last node on its path that exists. `path` is "a" or "a.b.c".
 */
const YamlNode *yaml_at(const YamlNode *node, const char *path);
const YamlNode *yaml_item(const YamlNode *list, size_t index);

/* Sets `error` with the position and key of `node`, and returns false. */
bool yaml_fail(const YamlFile *file, const YamlNode *node, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Prefixes that position to an existing error, such as text_unknown()'s. Returns false. */
bool yaml_locate(const YamlFile *file, const YamlNode *node, GError **error);

/* Fails with: expected EXPECTED, not WHAT IS THERE. */
bool yaml_expected(const YamlFile *file, const YamlNode *node, const char *expected,
                   GError **error);

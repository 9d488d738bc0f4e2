/*
 * A YAML or JSON file as a tree that remembers where each value stood. Aliases and `<<` are already
 * resolved, and duplicate keys refused. Nodes live as long as their file, which belongs to one
 * thread. See yaml_table.h for turning the tree into structs.
 *
 * Every failure is ERROR_INVALID, reading: FILE:LINE:COLUMN: hosts[2].memory: what was expected
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define YAML_MAX_BYTES (256 << 20)
#define YAML_MAX_DEPTH 32
#define YAML_MAX_KEYS 256 /* in one mapping */
#define YAML_MAX_VALUES 32000000
/* Aliases may stand for this many values, and one more for each byte of the file. */
#define YAML_MAX_ALIASED 1000000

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
    char *directory; /* what relative paths are relative to */
    bool has_lines;
    YamlNode root;
    void *context; /* the caller's, for its own types and checks */
    GStringChunk *texts;
    GPtrArray *blocks;
} YamlFile;

YamlFile *yaml_file_load(const char *path, GError **error);

/* As if `text` had been read from a file called `name`. */
YamlFile *yaml_file_parse(const char *name, const char *text, GError **error);

/* Reads "a.b=1" as {a: {b: 1}}. Messages start with `name` and have no line. */
YamlFile *yaml_file_from_assignment(const char *name, const char *assignment, GError **error);

void yaml_file_free(YamlFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlFile, yaml_file_free)

/* NULL if the key is absent or has no value, or if `mapping` is NULL or no mapping. */
const YamlNode *yaml_get(const YamlNode *mapping, const char *key);

/*
 * For pointing at a fault found after reading. These never return NULL: where the way ends, as for
 * a value left at its default, they give the last node that exists. `path` is "a" or "a.b.c".
 */
const YamlNode *yaml_at(const YamlNode *node, const char *path);
const YamlNode *yaml_item(const YamlNode *list, size_t index);

/* Sets `error` with the place and key of `node`, and returns false. */
bool yaml_fail(const YamlFile *file, const YamlNode *node, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Puts that place before an error that is already set, as by text_unknown(). Returns false. */
bool yaml_locate(const YamlFile *file, const YamlNode *node, GError **error);

/* Fails with: expected EXPECTED, not WHAT IS THERE. */
bool yaml_expected(const YamlFile *file, const YamlNode *node, const char *expected,
                   GError **error);

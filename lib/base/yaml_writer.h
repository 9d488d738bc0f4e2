/*
 * Writes YAML or JSON in one layout: a key a line, and each item of a list on a line of its own.
 * Control characters are always escaped. See yaml_table.h for writing whole structs.
 */
#pragma once

#include "base/yaml_file.h"

typedef enum {
    SYNTAX_YAML,
    SYNTAX_JSON,
} Syntax;

/* Set the first three members and leave the rest zero. */
typedef struct {
    GString *out;
    Syntax syntax;
    const void *context; /* the caller's, for its own types */
    int depth;
    struct YamlLevel {
        YamlKind kind;
        bool one_line;
        bool filled;
    } levels[YAML_MAX_DEPTH];
} YamlWriter;

/* `kind` is NODE_LIST or NODE_MAPPING. Whatever stands in a list is on one line regardless. */
void yaml_write_open(YamlWriter *writer, YamlKind kind, bool one_line);
void yaml_write_close(YamlWriter *writer);

void yaml_write_key(YamlWriter *writer, const char *key);
void yaml_write_string(YamlWriter *writer, const char *text);  /* NULL writes null */
void yaml_write_literal(YamlWriter *writer, const char *text); /* a number, true or false */
void yaml_write_number(YamlWriter *writer, double number);     /* exactly; null unless finite */

/*
 * Writes YAML or JSON in one layout, with each key and each list item on its own line. Commas,
 * quoted strings and numbers come from json_writer.h. See yaml_table.h for writing whole structs.
 */
#pragma once

#include "base/sink.h"
#include "base/yaml_file.h"

typedef enum {
    SYNTAX_YAML,
    SYNTAX_JSON,
} Syntax;

/* Set the first four members and leave the rest zero. */
typedef struct {
    GString *out;
    Syntax syntax;
    const void *context; /* the caller's, for its own types */
    Sink *sink;          /* NULL to keep the whole text in `out` */
    int depth;
    struct YamlLevel {
        YamlKind kind;
        bool one_line;
        bool filled;
    } levels[YAML_MAX_DEPTH];
} YamlWriter;

/* `kind` is NODE_LIST or NODE_MAPPING. An item of a list is always written on one line. */
void yaml_write_open(YamlWriter *writer, YamlKind kind, bool one_line);
void yaml_write_close(YamlWriter *writer);

void yaml_write_key(YamlWriter *writer, const char *key);
void yaml_write_string(YamlWriter *writer, const char *text);  /* NULL writes null */
void yaml_write_literal(YamlWriter *writer, const char *text); /* a number, true or false */
void yaml_write_number(YamlWriter *writer, double number);     /* exactly; null unless finite */

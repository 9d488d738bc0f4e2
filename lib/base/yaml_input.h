/*
 * Feeds libyaml from a stream, and words its errors. It stops libyaml on input that would take much
 * time or memory before the next event. Private to yaml_file.c.
 */
#pragma once

#include <stdio.h>
#include <yaml.h>

#include "base/yaml_tree.h"

typedef struct {
    yaml_parser_t parser;
    const YamlFile *file; /* for messages */
    FILE *stream;
    bool is_json;
    size_t bytes_since_event;
    GError *refusal; /* why libyaml was given no more */
} YamlInput;

/* `stream` must be seekable. `input` may not move until it is cleared. */
void yaml_input_init(YamlInput *input, const YamlFile *file, FILE *stream);
void yaml_input_clear(YamlInput *input);

/* On success, the caller deletes `event`. */
bool yaml_input_next(YamlInput *input, yaml_event_t *event, GError **error);

/* A node that has only a position. */
YamlNode yaml_input_node_at(yaml_mark_t mark);

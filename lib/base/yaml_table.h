/*
 * Strict reading and writing of structs, described by tables of fields.
 *
 *     static const YamlTable agent_table = {YAML_FIELDS(
 *         {YAML_KEY("name", yaml_string, Agent, name), .required = true},
 *         {YAML_KEY("interval", yaml_duration, Agent, interval_ms), .min = SECOND_MS},
 *         {YAML_KEY("tls", yaml_struct, Agent, tls), .table = &tls_table},
 *         {YAML_SPLICE(Agent, settings), .table = &settings_table, .indirect = true})};
 *
 *     g_autoptr(YamlFile) file = yaml_file_load(path, limits, error);
 *     return file && yaml_read(file, &file->root, &agent_table, agent, error);
 *
 * The struct holds its defaults beforehand; a key that is absent or has no value leaves its member
 * alone. Whatever is read replaces and frees what was there, so default strings are NULL or on the
 * heap. Success or not, the struct owns all that is in it and needs nothing of the file.
 *
 * Fields are read in the table's order. Unknown keys are refused, except that "x-" keys at the top
 * of a file are ignored, so that they can hold anchors.
 */
#pragma once

#include <stddef.h>

#include "base/yaml_file.h"
#include "base/yaml_writer.h"

typedef struct YamlField YamlField;

/* A custom type needs only `read` unless it is written too. `value` points to the member. */
typedef struct {
    bool (*read)(const YamlFile *file, const YamlNode *node, const YamlField *field, void *value,
                 GError **error);
    void (*write)(YamlWriter *writer, const YamlField *field, const void *value);
    /* Whether writing may omit it. NULL compares bytes, and always writes a YAML_WHOLE. */
    bool (*is_default)(const YamlField *field, const void *value, const void *defaults);
} YamlType;

typedef struct {
    const YamlField *fields;

    /* Runs once the fields are read; reports with yaml_fail(file, yaml_at(node, "key"), ...). */
    bool (*check)(const YamlFile *file, const YamlNode *node, void *value, GError **error);

    /* Only for items of lists and for indirect structs. */
    size_t size;
    void *(*create)(void);  /* returns an item with its defaults; NULL for `size` zero bytes */
    GDestroyNotify destroy; /* frees an item; for yaml_array, only its contents */
} YamlTable;

struct YamlField {
    const char *key;
    const YamlType *type;
    size_t offset;
    size_t size;
    bool required;

    /* Bounds of any amount, in the member's unit. A `max` of 0 is none; `positive` refuses 0. */
    double min;
    double max;
    bool positive;

    /* A keyword for a value outside the bounds, such as "none" for -1. */
    const char *word;
    int64_t word_value;

    const char *const *names; /* yaml_enum: in the order of the values, then NULL */
    const YamlTable *table;   /* yaml_struct, yaml_list, yaml_array and splices */
    bool indirect;            /* the member points to the struct, which is created if NULL */
};

#define YAML_FIELDS(...) .fields = ((const YamlField[]){__VA_ARGS__, {0}})

#define YAML_KEY(name, kind, Struct, member)                                                       \
    .key = (name), .type = &(kind), .offset = offsetof(Struct, member),                            \
    .size = sizeof(((Struct *)0)->member)

/* For a custom type that needs several members: its `value` is the whole struct. */
#define YAML_WHOLE(name, kind) .key = (name), .type = &(kind)

/* Puts the keys of `.table` directly in this mapping. They fill `member`. */
#define YAML_SPLICE(Struct, member) YAML_KEY(NULL, yaml_struct, Struct, member)

extern const YamlType yaml_string;   /* char * */
extern const YamlType yaml_path;     /* char *, made absolute from the file's directory */
extern const YamlType yaml_strings;  /* GStrv; a lone string is a list of one */
extern const YamlType yaml_command;  /* GStrv: a program, found like a path, and its arguments */
extern const YamlType yaml_bool;     /* bool */
extern const YamlType yaml_enum;     /* an enum, by `names` */
extern const YamlType yaml_int;      /* int or int64_t */
extern const YamlType yaml_number;   /* double */
extern const YamlType yaml_share;    /* double from 0 to 1: 0.8, 80% */
extern const YamlType yaml_ratio;    /* double: 1.5, 150% */
extern const YamlType yaml_size;     /* int64_t bytes */
extern const YamlType yaml_rate;     /* int64_t bytes a second */
extern const YamlType yaml_duration; /* int64_t milliseconds */
extern const YamlType yaml_numbers;  /* GArray * of double */
extern const YamlType yaml_struct;   /* a nested mapping, by `table` */
extern const YamlType yaml_list;     /* GPtrArray * of structs, by `table` */
extern const YamlType yaml_array;    /* GArray * of structs that start as zeroes, by `table` */

/* The `write` of yaml_strings and yaml_numbers, for the initializers of custom types. */
void yaml_strings_write(YamlWriter *writer, const YamlField *field, const void *value);
void yaml_numbers_write(YamlWriter *writer, const YamlField *field, const void *value);

bool yaml_read(const YamlFile *file, const YamlNode *node, const YamlTable *table, void *value,
               GError **error);

/* Refuses anything but a list. */
bool yaml_check_list(const YamlFile *file, const YamlNode *node, GError **error);

/* Refuses two items of `list` that have the same text under `key`. Read the list first. */
bool yaml_check_unique(const YamlFile *file, const YamlNode *list, const char *key, GError **error);

/* Writes the fields that are required or differ from `defaults`; with NULL, all of them. */
void yaml_write(YamlWriter *writer, const YamlTable *table, const void *value,
                const void *defaults);

/* Adds every key of a table to `keys`, nested ones with dots: "migration.per_host". */
void yaml_table_keys(const YamlTable *table, const char *prefix, GPtrArray *keys);

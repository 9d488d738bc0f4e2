/* The changes that `placerctl tag` and POST /v1/tag make to a VM's metadata. Thread-safe. */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"

/* The options as typed, borrowed; NULL where one was not given. */
typedef struct {
    char **tags;
    GStrv removals; /* tags, or names of rules */
    gboolean clear;
    char *movable;
    char *template_name; /* "" removes it */
    char *network;       /* likewise, here and for the next three */
    char *priority;
    char *reserved_cpu;
    char *reserved_memory;
    GStrv apart;    /* names of anti-affinity rules */
    GStrv together; /* names of affinity rules */
    GStrv only_on;  /* hosts, or labels as key=value */
    GStrv never_on;
    char *across;
    gboolean soft;
    gboolean yield_on_drain;
    bool strict; /* removing what the VM does not have is a mistake */
} TagEdit;

bool tag_edit_is_empty(const TagEdit *edit);

/* Checks for the mistakes that do not depend on the VM. */
bool tag_edit_check(const TagEdit *edit, GError **error);

/*
 * Edits the metadata of the running domain and of its definition, and writes only what changes.
 * Returns the result, as a VmSpec with only a name and that metadata. It blocks.
 */
VmSpec *tag_edit_run(const TagEdit *edit, virDomain *domain, bool *changed, GError **error);

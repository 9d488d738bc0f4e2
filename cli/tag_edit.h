/* The changes that `placerctl tag` makes to a VM's placerd metadata. */
#pragma once

#include "base/error.h"
#include "model/vm.h"

/* The options as typed, borrowed from the Cli; NULL where one was not given. */
typedef struct {
    char **tags;
    GStrv removals; /* tags, or names of rules */
    gboolean clear;
    char *movable;
    char *template_name; /* "" removes it */
    char *network;       /* likewise */
    char *priority;
    GStrv apart;    /* names of anti-affinity rules */
    GStrv together; /* names of affinity rules */
    GStrv only_on;  /* hosts, or labels as key=value */
    GStrv never_on;
    char *across;
    gboolean soft;
    gboolean yield_on_drain;
} TagEdit;

bool tag_edit_is_empty(const TagEdit *edit);

/* Checks for the mistakes that do not depend on the VM. */
bool tag_edit_check(const TagEdit *edit, GError **error);

/* Ignores `clear`, for which the caller starts from an empty spec. */
bool tag_edit_apply(const TagEdit *edit, VmSpec *spec, GError **error);

/* Adds the tags and rule names of `spec` to `names`. */
void tag_edit_list_removable(const VmSpec *spec, GStrv *names);

/* The changes that `placerctl tag` makes to a VM's placerd metadata. */
#pragma once

#include "base/error.h"
#include "model/vm.h"

/* As typed; NULL where an option was not given. It owns all but `tags`. */
typedef struct {
    char **tags;
    GStrv removals; /* tags, or names of rules */
    gboolean clear;
    char *movable;
    char *template_name; /* "" removes it */
    char *network;       /* likewise */
    GStrv apart;
    GStrv together;
    GStrv only_on; /* hosts, or labels as key=value */
    GStrv never_on;
    char *across;
    gboolean soft;
    gboolean yield_on_drain;
} TagEdit;

bool tag_edit_is_empty(const TagEdit *edit);

/* Finds what is wrong with it whatever the VM. */
bool tag_edit_check(const TagEdit *edit, GError **error);

/* `clear` is the caller's to heed, by starting from an empty spec. */
bool tag_edit_apply(const TagEdit *edit, VmSpec *spec, GError **error);

/* Adds what could be removed from `spec` to `names`. */
void tag_edit_list_removable(const VmSpec *spec, GStrv *names);

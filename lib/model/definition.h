/* What placerd asks of libvirt to keep a VM restartable, and what it learns. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* An error from starting a VM begins with this if another process holds a lock on its disk. */
#define DISK_LOCKED "its disk is locked"

typedef enum {
    STAMP_KEEP,
    STAMP_SET,
    STAMP_REMOVE,
} StampChange;

/* The work on one VM, which is done in the order of the members. */
typedef struct {
    char *uuid;
    StampChange stamp;
    bool start;
    bool fetch;
} DefinitionTask;

/* The outcome of a task. If it fetched without an error, one of `xml` and `problem` is set. */
typedef struct {
    char *uuid;
    char *error;
    char *xml;     /* inactive and secure, without a stamp; it may hold passwords */
    char *nvram;   /* the file of its UEFI variables, or NULL */
    char *problem; /* why it cannot start on another host, as in "has a TPM" */
    bool started;
    bool service; /* it runs placerd or etcd */
} Definition;

typedef enum {
    HOOK_UNKNOWN,
    HOOK_WORKS,
    HOOK_MISSING,
} HookTrial;

/* Empty arrays that clear their items. */
GArray *definition_task_array_new(void);
GArray *definition_array_new(void);

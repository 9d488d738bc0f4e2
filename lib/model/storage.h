/*
 * Storage that only one host has. A copy of a disk has the same path on its target as on its
 * source. The arrays are reference counted, and immutable once shared; NULL is an empty one.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DISK_WRITABLE,  /* the source's copy is stale once the VM has moved */
    DISK_READ_ONLY, /* an ISO, or a stopped VM's base image; other VMs may use it, so it stays */
    DISK_NVRAM,     /* UEFI variables: like a writable disk, but in no pool */
} DiskKind;

extern const char *const disk_kind_names[]; /* in the order of the values, then NULL */

/* A file of a VM that is outside shared_storage. */
typedef struct {
    char *path;
    DiskKind kind;
    int64_t size_bytes; /* as the guest sees it */
    int64_t data_bytes; /* the room that a copy takes, with any base that is flattened into it */
    char *problem;      /* why it cannot be copied, as in "is a block device"; or NULL */

    /* For lib/virt: a static "raw" or "qcow2" if QEMU copies it; NULL if it goes byte for byte. */
    const char *live_format;
} LocalDisk;

/* An active directory pool outside shared_storage. */
typedef struct {
    char *name;
    char *path; /* its folder, with no trailing slash */
    int64_t capacity_bytes;
    int64_t free_bytes;
    GStrv volumes; /* their names */
} StoragePool;

/* What an earlier move of a VM has left on a host. It is removed before the VM is copied there. */
typedef struct {
    int host;
    char *path;
    int64_t data_bytes;
} StaleCopy;

/* Empty arrays that clear their items. */
GArray *local_disk_array_new(void);
GArray *storage_pool_array_new(void);
GArray *stale_copy_array_new(void);

void local_disk_clear(LocalDisk *disk);
void storage_pool_clear(StoragePool *pool);
void stale_copy_clear(StaleCopy *copy);

/* Makes `*held` a reference to `array`. Either may be NULL. */
void storage_array_set(GArray **held, GArray *array);

static inline guint storage_array_length(const GArray *array)
{
    return array ? array->len : 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a type and a name cannot have them. */
#define STORAGE_EACH(Type, item, array)                                                            \
    for (Type *item = (array) ? (Type *)(void *)(array)->data : NULL,                              \
              *item##_end = item ? item + (array)->len : NULL;                                     \
         item != item##_end; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

const LocalDisk *local_disks_find(const GArray *disks, const char *path);
const LocalDisk *local_disks_find_kind(const GArray *disks, DiskKind kind);
const LocalDisk *local_disks_find_problem(const GArray *disks);

/* The sums over the disks. */
int64_t local_disks_data_bytes(const GArray *disks);
int64_t local_disks_size_bytes(const GArray *disks);

/* The pool whose folder holds the file at `path`, or NULL. */
const StoragePool *storage_pool_find(const GArray *pools, const char *path);

/* What a copy must leave free, because a full pool pauses every guest that writes to it. */
int64_t storage_margin_bytes(int64_t capacity_bytes);

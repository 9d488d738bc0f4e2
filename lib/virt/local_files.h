/*
 * Finds a domain's files outside shared_storage, in both of its definitions, and says how each can
 * be copied or why it cannot. QEMU copies the writable disks that it has open, and flattens them.
 * Every other file goes byte for byte, and so needs its bases. Any thread may call.
 */
#pragma once

#include "virt/volume.h"

typedef struct {
    GArray *disks;            /* of LocalDisk; an overlay comes before its bases */
    GStrv devices;            /* the targets, such as "vda", of the disks that QEMU copies */
    GStrv sparse;             /* those of them that are raw and have holes */
    GStrv pools;              /* in which a definition names a local volume */
    GHashTable *pool_folders; /* the folder of each of those, by name */
    char *nvram;              /* a running VM's local UEFI variables, which QEMU carries; or NULL */

    /* These are lists of paths. */
    GStrv paths;        /* of `disks`, and of the bases that are flattened into them */
    GStrv flattened;    /* the overlays that QEMU copies */
    GStrv qcow2;        /* the files that a definition or an overlay says are qcow2 */
    GStrv shared_bases; /* under files that go byte for byte */
} LocalFiles;

void local_files_free(LocalFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LocalFiles, local_files_free)

/* How to learn about a file. The agent's read-only connection cannot do all that placerd's can. */
typedef struct {
    bool (*read)(void *data, const char *path, VolumeInfo *info, GError **error);
    void *data;
    bool sees_all; /* so a file that it does not find is missing */
} FileReader;

/* Blocks. It asks nothing of QEMU, and the connection may be read-only. */
LocalFiles *local_files_read(virDomain *domain, const Settings *settings, const FileReader *reader,
                             GError **error);

/*
 * Returns an array of LocalDisk with only the path and the sizes of each image, bases included, or
 * NULL. It does not wait for a domain that is busy, but never returns while its QEMU is frozen.
 */
GArray *local_files_measure(virDomain *domain);

/* Fills in `info` from the result of local_files_measure(), if that has the file. */
void local_files_find_size(const GArray *sizes, const char *path, VolumeInfo *info);

/*
 * A domain's XML for the target, on which the flattened overlays have no bases, and the disks whose
 * targets are `unmapped` pass discards on. Blocks.
 */
char *local_files_target_xml(const LocalFiles *files, virDomain *domain, unsigned flags,
                             GStrv unmapped, GError **error);

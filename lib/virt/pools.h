/*
 * Storage pools. libvirt reads, makes and removes a file only as a volume of a pool, so a folder
 * that has none gets a temporary one while it is needed. Every call blocks; any thread may make it.
 */
#pragma once

#include "model/settings.h"
#include "model/storage.h"
#include "virt/connection.h"

bool pool_is_temporary(virStoragePool *pool);

/* The folder of a pool's files, in canonical form; NULL if it has none or cannot be read. */
char *pool_folder(virStoragePool *pool);

/* The host's pools of files, active or not, in an array that frees them. */
GPtrArray *pools_list(virConnect *host, GError **error);

/*
 * Returns the active directory pools outside shared_storage, as an array of StoragePool sorted by
 * name, with the figures of their last refresh and no volumes. The connection may be read-only.
 */
GArray *pools_read_local(virConnect *host, const Settings *settings, GError **error);

/* Refreshes those pools, and removes any temporary one that a crash has left behind. */
bool pools_refresh_local(virConnect *host, const Settings *settings, GError **error);

/* The folders that one job has opened on one host. It belongs to one thread. */
typedef struct Folders Folders;

/* When a folder's pool is refreshed, which is once at most. libvirt stops a pool if that fails. */
typedef enum {
    REFRESH_ALWAYS,
    REFRESH_IF_MISSING, /* only for a file that it does not list, so a backing file may be old */
} FolderRefresh;

/* The connection must be read-write, and outlive the result. */
Folders *folders_new(virConnect *host, FolderRefresh refresh);
void folders_free(Folders *folders); /* blocks, to remove the temporary pools */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folders, folders_free)

/*
 * Returns the folder's refreshed pool, which is borrowed. Fails with
 * ERROR_NOT_FOUND if there is no such folder, and with ERROR_REFUSED if its pool is inactive.
 */
virStoragePool *folders_open(Folders *folders, const char *folder, GError **error);

/* Opens the file's folder. Succeeds, and sets `volume` to NULL, if that has no such file. */
bool folders_find(Folders *folders, const char *path, virStorageVol **volume, GError **error);

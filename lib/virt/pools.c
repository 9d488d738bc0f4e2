#include "virt/pools.h"

#include "base/units.h"
#include "virt/xml.h"

#include <errno.h>
#include <string.h>

#define TEMPORARY_PREFIX "placerd-temporary-"
#define REFRESH_TRIES 50
#define REFRESH_PAUSE_US (G_USEC_PER_SEC / 10)

/* libvirt allows one pool for each folder, so the jobs of this process share a temporary one. */
typedef struct {
    GMutex lock; /* held while the pool is looked for, made or removed */
    int users;
} FolderShare;

typedef struct {
    virStoragePool *pool;
    FolderShare *share;
    bool refreshed;
} OpenFolder;

struct Folders {
    virConnect *host;
    FolderRefresh refresh;
    GHashTable *open; /* of OpenFolder, by path */
};

bool pool_is_temporary(virStoragePool *pool)
{
    return g_str_has_prefix(virStoragePoolGetName(pool), TEMPORARY_PREFIX);
}

char *pool_folder(virStoragePool *pool)
{
    g_autofree char *xml = virStoragePoolGetXMLDesc(pool, 0);
    g_autoptr(xmlDoc) document = xml ? xml_parse(xml, strlen(xml), "pool", NULL) : NULL;
    g_autofree char *path =
        document ? xml_text(xmlDocGetRootElement(document), "target/path") : NULL;
    return path ? g_canonicalize_filename(path, "/") : NULL;
}

static void free_pool(void *pool)
{
    virStoragePoolFree(pool);
}

static GPtrArray *list_pools(virConnect *host, unsigned flags, GError **error)
{
    g_autofree virStoragePool **pools = NULL;
    int count = virConnectListAllStoragePools(host, &pools, flags);
    if (count < 0) {
        virt_error(error, "cannot list the storage pools");
        return NULL;
    }
    GPtrArray *list = g_ptr_array_new_with_free_func(free_pool);
    for (int i = 0; i < count; i++)
        g_ptr_array_add(list, pools[i]);
    return list;
}

GPtrArray *pools_list(virConnect *host, GError **error)
{
    return list_pools(host,
                      VIR_CONNECT_LIST_STORAGE_POOLS_DIR | VIR_CONNECT_LIST_STORAGE_POOLS_FS |
                          VIR_CONNECT_LIST_STORAGE_POOLS_NETFS,
                      error);
}

static GPtrArray *list_active_directories(virConnect *host, GError **error)
{
    return list_pools(
        host, VIR_CONNECT_LIST_STORAGE_POOLS_ACTIVE | VIR_CONNECT_LIST_STORAGE_POOLS_DIR, error);
}

static bool is_local(virStoragePool *pool, const char *folder, const Settings *settings)
{
    return !pool_is_temporary(pool) && !settings_storage_root(settings, folder) &&
           !settings_shares_pool(settings, virStoragePoolGetName(pool));
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const StoragePool *)one)->name, ((const StoragePool *)other)->name);
}

GArray *pools_read_local(virConnect *host, const Settings *settings, GError **error)
{
    g_autoptr(GPtrArray) pools = list_active_directories(host, error);
    if (!pools)
        return NULL;

    GArray *local = storage_pool_array_new();
    for (unsigned i = 0; i < pools->len; i++) {
        virStoragePool *pool = pools->pdata[i];
        g_autofree char *folder = pool_folder(pool);
        virStoragePoolInfo info;
        if (!folder || !is_local(pool, folder, settings) || virStoragePoolGetInfo(pool, &info) < 0)
            continue;
        StoragePool read = {
            .name = g_strdup(virStoragePoolGetName(pool)),
            .path = g_steal_pointer(&folder),
            .capacity_bytes = (int64_t)MIN(info.capacity, PIB),
            .free_bytes = (int64_t)MIN(MIN(info.available, info.capacity), PIB),
        };
        g_array_append_val(local, read);
    }
    g_array_sort(local, compare_names);
    return local;
}

bool pools_refresh_local(virConnect *host, const Settings *settings, GError **error)
{
    g_autoptr(GPtrArray) pools = list_active_directories(host, error);
    g_autoptr(Folders) folders = folders_new(host, REFRESH_ALWAYS);
    bool refreshed = pools != NULL;

    for (unsigned i = 0; pools && i < pools->len; i++) {
        virStoragePool *pool = pools->pdata[i];
        g_autofree char *folder = pool_folder(pool);
        if (folder && pool_is_temporary(pool))
            folders_open(folders, folder, NULL);
        else if (folder && is_local(pool, folder, settings))
            refreshed &= folders_open(folders, folder, refreshed ? error : NULL) != NULL;
    }
    return refreshed;
}

/* There is one for each folder of each host, which lasts as long as the process. */
static FolderShare *obtain_share(virConnect *host, const char *folder)
{
    static GMutex lock;
    static GHashTable *shares;
    g_autofree char *uri = virConnectGetURI(host);
    g_autofree char *key = g_strconcat(folder, "\n", uri, NULL);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!shares)
        shares = g_hash_table_new(g_str_hash, g_str_equal);
    FolderShare *share = g_hash_table_lookup(shares, key);
    if (!share) {
        share = g_new0(FolderShare, 1);
        g_mutex_init(&share->lock);
        g_hash_table_insert(shares, g_steal_pointer(&key), share);
    }
    return share;
}

static void close_folder(void *data)
{
    OpenFolder *folder = data;
    g_mutex_lock(&folder->share->lock);
    if (--folder->share->users == 0 && pool_is_temporary(folder->pool))
        virStoragePoolDestroy(folder->pool); /* which leaves the files alone */
    g_mutex_unlock(&folder->share->lock);
    virStoragePoolFree(folder->pool);
    g_free(folder);
}

Folders *folders_new(virConnect *host, FolderRefresh refresh)
{
    Folders *folders = g_new(Folders, 1);
    *folders = (Folders){host, refresh,
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_folder)};
    return folders;
}

void folders_free(Folders *folders)
{
    g_hash_table_unref(folders->open);
    g_free(folders);
}

static virStoragePool *create_temporary(virConnect *host, const char *folder, GError **error)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);
    g_autofree char *name = g_strdup_printf(TEMPORARY_PREFIX "%.16s", digest);
    g_autofree char *xml = g_markup_printf_escaped(
        "<pool type='dir'><name>%s</name><target><path>%s</path></target></pool>", name, folder);
    virStoragePool *pool = virStoragePoolCreateXML(host, xml, 0);
    const virError *failure = pool ? NULL : virGetLastError();

    if (failure && failure->code == VIR_ERR_SYSTEM_ERROR && failure->int1 == ENOENT)
        error_set(error, ERROR_NOT_FOUND, "there is no folder %s", folder);
    else if (!pool)
        virt_error(error, "cannot read the folder %s", folder);
    return pool;
}

static virStoragePool *find_or_create(virConnect *host, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) pools = pools_list(host, error);
    for (unsigned i = 0; pools && i < pools->len; i++) {
        g_autofree char *its_folder = pool_folder(pools->pdata[i]);
        if (g_strcmp0(its_folder, folder) == 0)
            return g_ptr_array_steal_index(pools, i);
    }
    return pools ? create_temporary(host, folder, error) : NULL;
}

/* libvirt refuses to refresh a pool for the moment in which it makes a volume there. */
static bool refresh_once(OpenFolder *folder, GError **error)
{
    if (folder->refreshed)
        return true;

    g_autofree char *name = g_strdup(virStoragePoolGetName(folder->pool));
    if (virStoragePoolIsActive(folder->pool) == 0)
        return error_set(error, ERROR_REFUSED, "the storage pool %s is inactive", name);
    for (int tries = 1; virStoragePoolRefresh(folder->pool, 0) < 0; tries++) {
        if (tries == REFRESH_TRIES || virGetLastErrorCode() != VIR_ERR_INTERNAL_ERROR)
            return virt_error(error, "cannot refresh the storage pool %s", name);
        g_usleep(REFRESH_PAUSE_US);
    }
    folder->refreshed = true;
    return true;
}

static OpenFolder *obtain_folder(Folders *folders, const char *path, GError **error)
{
    OpenFolder *folder = g_hash_table_lookup(folders->open, path);
    if (folder)
        return folder;

    FolderShare *share = obtain_share(folders->host, path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&share->lock);
    virStoragePool *pool = find_or_create(folders->host, path, error);
    if (!pool)
        return NULL;
    share->users++;
    folder = g_memdup2(&(OpenFolder){.pool = pool, .share = share}, sizeof *folder);
    g_hash_table_insert(folders->open, g_strdup(path), folder);
    return folder;
}

virStoragePool *folders_open(Folders *folders, const char *folder, GError **error)
{
    OpenFolder *opened = obtain_folder(folders, folder, error);
    return opened && refresh_once(opened, error) ? opened->pool : NULL;
}

bool folders_find(Folders *folders, const char *path, virStorageVol **volume, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    OpenFolder *folder = obtain_folder(folders, parent, error);

    *volume = NULL;
    if (folder && folders->refresh == REFRESH_IF_MISSING &&
        (*volume = virStorageVolLookupByName(folder->pool, name)))
        return true;
    if (!folder || !refresh_once(folder, error))
        return false;
    *volume = virStorageVolLookupByName(folder->pool, name);
    return *volume || virGetLastErrorCode() == VIR_ERR_NO_STORAGE_VOL ||
           virt_error(error, "cannot look for %s", path);
}

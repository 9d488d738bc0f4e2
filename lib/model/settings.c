#include "model/settings.h"

#include <string.h>

#include "base/units.h"
#include "model/policy_params.h"

static const Settings defaults = {
    .window_ms = 5 * MINUTE_MS,
    .interval_ms = 30 * SECOND_MS,
    .cooldown_ms = 15 * MINUTE_MS,
    .tolerance = 0.1,
    .margin = 0.1,
    .memory_overcommit = 1,
    .failover = 1,
    .max_moves = NO_LIMIT,
    .overload_risk = 0.015,
    .max_wait_ms = 5 * MINUTE_MS,
    .migration =
        {
            .per_host = 2,
            .per_cluster = 8,
            .auto_converge = true,
            .max_downtime_ms = 500,
            .backoff_ms = 10 * MINUTE_MS,
            .keep_stale_ms = DAY_MS,
            .compress = true,
        },
    .power =
        {
            .min_hosts_on = 2,
            .hold_ms = 5 * MINUTE_MS,
            .min_on_ms = 15 * MINUTE_MS,
            .min_off_ms = 2 * MINUTE_MS,
            .max_cycles_per_day = 12,
            .sleep_timeout_ms = 10 * MINUTE_MS,
            .wake_timeout_ms = 10 * MINUTE_MS,
            .backoff_ms = HOUR_MS,
            .require_test = true,
        },
};

// clang-format off
#define TEMPLATE(name, vcpus, gib, mib_per_s) \
    {(char *)(name), (vcpus), (gib) * GIB, (mib_per_s) * MIB, (vcpus) / 2.0}

static const Template built_in_templates[] = {
    TEMPLATE("compute-small", 2, 2, 5),
    TEMPLATE("compute-medium", 4, 4, 10),
    TEMPLATE("compute-large", 8, 8, 20),
    TEMPLATE("storage-small", 1, 4, 10),
    TEMPLATE("storage-medium", 2, 8, 20),
    TEMPLATE("storage-large", 4, 16, 40),
    TEMPLATE("transfer-small", 1, 1, 50),
    TEMPLATE("transfer-medium", 2, 2, 100),
    TEMPLATE("transfer-large", 4, 4, 200),
    TEMPLATE("mixed-small", 1, 2, 20),
    TEMPLATE("mixed-medium", 2, 4, 40),
    TEMPLATE("mixed-large", 4, 8, 80),
};
// clang-format on

HostGroup *host_group_new(void)
{
    HostGroup *group = g_new0(HostGroup, 1);

    group->thresholds = thresholds_inherited();
    return group;
}

static void *copy_group(const void *original, void *data G_GNUC_UNUSED)
{
    const HostGroup *group = original;
    HostGroup *copy = g_memdup2(group, sizeof *group);

    copy->name = g_strdup(group->name);
    copy->hosts = (HostSelector){g_strdupv(group->hosts.names), g_strdupv(group->hosts.labels)};
    return copy;
}

void host_group_free(HostGroup *group)
{
    g_free(group->name);
    g_strfreev(group->hosts.names);
    g_strfreev(group->hosts.labels);
    g_free(group);
}

static void *copy_template(const void *original, void *data G_GNUC_UNUSED)
{
    Template *copy = g_memdup2(original, sizeof *copy);

    copy->name = g_strdup(copy->name);
    return copy;
}

void template_free(Template *template)
{
    g_free(template->name);
    g_free(template);
}

Settings *settings_new(void)
{
    Settings *settings = g_atomic_rc_box_new(Settings);

    *settings = defaults;
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        settings->thresholds.of[r] = resources[r].defaults;
    settings->policy = g_strdup("auto");
    settings->groups = g_ptr_array_new_with_free_func((GDestroyNotify)host_group_free);
    settings->templates = g_ptr_array_new_with_free_func((GDestroyNotify)template_free);
    settings->policy_params = policy_params_copy(NULL);
    return settings;
}

Settings *settings_copy(const Settings *settings)
{
    Settings *copy = g_atomic_rc_box_new(Settings);

    *copy = *settings;
    copy->policy = g_strdup(settings->policy);
    copy->shared_storage = g_strdupv(settings->shared_storage);
    copy->groups = g_ptr_array_copy(settings->groups, copy_group, NULL);
    copy->templates = g_ptr_array_copy(settings->templates, copy_template, NULL);
    copy->policy_params = policy_params_copy(settings->policy_params);
    return copy;
}

Settings *settings_ref(Settings *settings)
{
    return g_atomic_rc_box_acquire(settings);
}

static void clear_settings(void *data)
{
    Settings *settings = data;

    g_free(settings->policy);
    g_free(settings->policy_params);
    g_strfreev(settings->shared_storage);
    g_ptr_array_unref(settings->groups);
    g_ptr_array_unref(settings->templates);
}

void settings_unref(Settings *settings)
{
    if (settings)
        g_atomic_rc_box_release_full(settings, clear_settings);
}

Thresholds settings_thresholds(const Settings *settings, const HostSpec *host)
{
    Thresholds thresholds = settings->thresholds;

    for (guint i = 0; i < settings->groups->len; i++) {
        const HostGroup *group = settings->groups->pdata[i];

        if (host_selector_matches(&group->hosts, host))
            thresholds_override(&thresholds, &group->thresholds);
    }
    thresholds_override(&thresholds, &host->thresholds);
    return thresholds;
}

const Template *settings_template(const Settings *settings, const char *name)
{
    for (guint i = 0; i < settings->templates->len; i++) {
        const Template *template = settings->templates->pdata[i];

        if (g_strcmp0(template->name, name) == 0)
            return template;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(built_in_templates); i++)
        if (g_strcmp0(built_in_templates[i].name, name) == 0)
            return &built_in_templates[i];
    return NULL;
}

GPtrArray *settings_all_templates(const Settings *settings)
{
    GPtrArray *all = g_ptr_array_new();

    g_ptr_array_extend(all, settings->templates, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(built_in_templates); i++) {
        const Template *template = &built_in_templates[i];

        if (settings_template(settings, template->name) == template)
            g_ptr_array_add(all, (void *)template);
    }
    return all;
}

static bool is_within(const char *path, const char *root)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);

    return strncmp(path, root, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

const char *settings_storage_root(const Settings *settings, const char *path)
{
    /* /srv/shared/../local is not under /srv/shared. */
    g_autofree char *canonical =
        path[0] == '/' && strstr(path, "/..") ? g_canonicalize_filename(path, "/") : NULL;
    const char *deepest = NULL;

    for (char **root = settings->shared_storage; root && *root; root++)
        if (is_within(canonical ? canonical : path, *root) &&
            (!deepest || strlen(*root) > strlen(deepest)))
            deepest = *root;
    return deepest;
}

bool settings_shares_pool(const Settings *settings, const char *pool)
{
    for (char **entry = settings->shared_storage; entry && *entry; entry++)
        if (g_str_has_prefix(*entry, POOL_PREFIX) &&
            strcmp(*entry + strlen(POOL_PREFIX), pool) == 0)
            return true;
    return false;
}

static const char *find_local_disk(const Settings *settings, const VmNeeds *needs)
{
    for (char **disk = needs->disks; disk && *disk; disk++)
        if (!settings_storage_root(settings, *disk))
            return *disk;
    return NULL;
}

static const char *find_local_pool(const Settings *settings, const VmNeeds *needs)
{
    for (char **pool = needs->pools; pool && *pool; pool++)
        if (!settings_shares_pool(settings, *pool))
            return *pool;
    return NULL;
}

bool settings_shares_disk(const Settings *settings, const char *disk)
{
    if (g_path_is_absolute(disk))
        return settings_storage_root(settings, disk) != NULL;
    if (!g_str_has_prefix(disk, POOL_PREFIX))
        return true;

    const char *volume = disk + strlen(POOL_PREFIX);
    g_autofree char *pool = g_strndup(volume, strcspn(volume, "/"));

    return settings_shares_pool(settings, pool);
}

bool settings_shares_disks(const Settings *settings, const VmNeeds *needs)
{
    return !find_local_disk(settings, needs) && !find_local_pool(settings, needs);
}

char *settings_storage_blocker(const Settings *settings, const VmNeeds *needs)
{
    const char *disk = find_local_disk(settings, needs);
    const char *pool = find_local_pool(settings, needs);

    if (!disk && !pool)
        return NULL;
    if (disk && g_strcmp0(disk, needs->nvram) == 0)
        return g_strdup_printf(
            "has UEFI variables outside shared_storage (%s); move it while it runs", disk);
    return g_strdup_printf("has a disk outside shared_storage (%s%s)", disk ? "" : "pool ",
                           disk ? disk : pool);
}

/* The cluster as `placerctl init` finds it, and the files that it writes for it. */
#pragma once

#include "cli/command.h"
#include "virt/survey.h"

#define SITE_DAEMON_NAME "placerd" /* in the daemon's certificate, so no host may have it */

typedef struct {
    char *name;
    char *uri;
    char *uri_host; /* the host part of `uri`; NULL if the URI is local */
    Survey survey;
    GPtrArray *guests; /* of VmSpec */
    GPtrArray *pools;  /* of NetworkPool */
} SiteHost;

typedef struct {
    const char *address; /* of the daemon, as agents dial it */
    char *address_host;
    int port;
    GPtrArray *hosts;     /* of SiteHost */
    GStrv shared_storage; /* what is certainly shared */
    GStrv other_storage;  /* whatever else holds a guest's disk, in the same form */
} Site;

/* site.c. Each of `targets` is URI or NAME=URI. It only reads, and says what it finds. */
bool site_survey(Site *site, const Cli *cli, GStrv targets, GError **error);
void site_find_storage(Site *site);
void site_host_free(void *data);
void site_clear(Site *site);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Site, site_clear)

/* config_text.c */
GString *site_daemon_config(const Site *site);
GString *site_agent_config(const Site *site, const SiteHost *host);

/* files.c. The directory is made if need be. On failure nothing in it has changed. */
bool site_check_room(const char *directory, GError **error);
bool site_write(const Site *site, const char *directory, GError **error);

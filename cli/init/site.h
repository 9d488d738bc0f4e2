/* The cluster as `placerctl init` finds it, and the files that it writes for it. */
#pragma once

#include "cli/command.h"
#include "virt/survey.h"

#define SITE_DAEMON_NAME "placerd" /* in the daemon's certificate, so no host may have it */

typedef struct {
    char *name;
    char *uri;
    char *uri_host; /* the host part of `uri`; NULL if the URI is local */
    HostSurvey survey;
    GPtrArray *vms;   /* of VmSpec */
    GPtrArray *pools; /* of NetworkPool */
} SiteHost;

typedef struct {
    const char *address; /* the daemon's, as agents connect to it */
    char *address_host;
    int port;
    GPtrArray *hosts;     /* of SiteHost */
    GStrv shared_storage; /* paths and pools that are certainly shared */
    GStrv other_storage;  /* the other paths and pools that hold a VM's disk */
} Site;

/* site.c. Each target is URI or NAME=URI. Reads from the hosts, and prints what it finds. */
bool site_survey(Site *site, const Cli *cli, GStrv targets, GError **error);
void site_find_storage(Site *site);
void site_host_free(void *data);
void site_clear(Site *site);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Site, site_clear)

/* config_text.c */
GString *site_daemon_config(const Site *site);
GString *site_agent_config(const Site *site, const SiteHost *host);

/* files.c. site_write() creates the directory if needed. On failure its contents are unchanged. */
bool site_check_directory(const char *directory, GError **error);
bool site_write(const Site *site, const char *directory, GError **error);

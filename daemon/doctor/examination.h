/* What is gathered for an examination, and the checks that make findings of it on any thread. */
#pragma once

#include "daemon/config/config.h"
#include "model/snapshot.h"
#include "virt/survey.h"

#include <jansson.h>

/* What came of calling on a host. A problem is NULL if there was none. */
typedef struct {
    Survey survey; /* empty if libvirt has a problem or was not asked */
    char *libvirt_problem;
    char *peer_uuid; /* of the host that answered at its peer_uri, if that differs from its uri */
    char *peer_problem;
    bool hostname_unknown; /* to this machine's resolver */
    char *power_problem;
} Visit;

typedef struct {
    const HostAccess *access;
    bool asleep; /* placerd has switched it off, so it is not expected to answer */
    bool wake_proved;
    bool agent_connected;
    char *agent_version;
    char *agent_problem;
    int64_t certificate_expiry_s; /* 0 if unknown */
    Visit visit;
} Patient;

typedef struct {
    DaemonConfig *config;
    Snapshot *snapshot;
    Patient *patients; /* in the order of the snapshot's hosts */
    int count;
    char *hold;
    GStrv alarms;
    bool paused;
    int64_t now_s;
} Examination;

/* visit.c. Both block, and leave what went wrong in the visit. */
void visit_libvirt(Visit *visit, const HostAccess *host, VirtAccess access);
void visit_power(Visit *visit, const HostAccess *host, PowerCancel *cancel);
void visit_clear(Visit *visit);

/* findings.c */

typedef enum {
    FINDING_OK,
    FINDING_NOTE,
    FINDING_WARNING,
    FINDING_PROBLEM,
} FindingLevel;

typedef struct Findings Findings;

/* `subject` may be NULL for the cluster. Anything but FINDING_OK has advice. */
void findings_add(Findings *findings, FindingLevel level, const char *subject, const char *advice,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Closes a check by saying what is well, unless it has had a warning or a problem. */
void findings_pass(Findings *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Runs every check, and gives the reply of POST /v1/doctor. */
json_t *findings_of(const Examination *examination);

typedef void Check(const Examination *examination, Findings *findings);

/* check_access.c */
Check check_daemon_state, check_libvirt_access, check_agents, check_certificates, check_power_paths;

/* check_migration.c */
bool examination_has_qemu_tls(const Examination *examination, int host);
Check check_host_uuids, check_migration_paths, check_encryption, check_shared_storage,
    check_processors, check_guests;

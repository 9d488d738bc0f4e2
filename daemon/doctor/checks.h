/* The doctor's input, and the checks that turn it into findings. They may run on any thread. */
#pragma once

#include "control/interface/recovery_status.h"
#include "daemon/doctor/findings.h"
#include "daemon/doctor/host_probe.h"
#include "model/snapshot.h"

typedef struct {
    const HostAccess *access;
    bool powered_off; /* by placerd, so it is not expected to answer */
    bool wake_proved;
    bool agent_connected;
    bool handshake_failed; /* `agent_problem` says how */
    char *agent_version;
    char *agent_problem;
    int64_t certificate_expiry_s; /* 0 if unknown */
    HostRecoveryStatus recovery;
    HostProbe probe;
} HostCheck;

typedef struct {
    DaemonConfig *config;
    Snapshot *snapshot;
    HostCheck *hosts; /* in the order of the snapshot's hosts */
    int count;
    char *hold;
    char *reload_refusal;
    GStrv alarms;
    GStrv unnamed_failures; /* see agents_unnamed_failures() */
    GArray *unprotected;    /* of VmRecovery, whose host names must not be read */
    int protected_vms;
    bool paused;
    int64_t now_s;
} DoctorInput;

typedef void Check(const DoctorInput *input, Findings *findings);

/* check_access.c */
Check check_daemon_state, check_libvirt_access, check_agents, check_certificates, check_power_paths;

/* check_migration.c */
bool host_has_qemu_tls(const DoctorInput *input, int host);
Check check_host_uuids, check_migration_paths, check_encryption, check_shared_storage,
    check_processors, check_vms;

/* check_recovery.c */
Check check_recovery;

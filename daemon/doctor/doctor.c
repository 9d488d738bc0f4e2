/* Probes a few hosts at a time, then runs the checks on a thread too. */
#include "daemon/doctor/doctor.h"

#include "base/strings.h"
#include "base/units.h"
#include "daemon/doctor/checks.h"

#define PROBES_AT_ONCE 32
#define MAX_THREADS 128 /* More than PROBES_AT_ONCE, since frozen hosts keep their threads. */
#define PROBE_MS (30 * SECOND_MS)
#define MAX_UNPROTECTED 1000
#define CLOSE_GRACE_MS 200

static const struct {
    const char *name;
    Check *run;
} checks[] = {
    {"daemon", check_daemon_state},
    {"libvirt", check_libvirt_access},
    {"agents", check_agents},
    {"certificates", check_certificates},
    {"uuids", check_host_uuids},
    {"migration", check_migration_paths},
    {"encryption", check_encryption},
    {"storage", check_shared_storage},
    {"cpus", check_processors},
    {"power", check_power_paths},
    {"guests", check_vms},
    {"recovery", check_recovery},
};

struct Doctor {
    Loop *loop;
    Workers *workers;
    PowerCancel *cancel;
    bool closing;

    /* The run under way, if `done` is set. */
    DoctorDone done;
    void *data;
    DoctorInput input;
    int next;
    int probing;
};

/* The checks. Their thread may outlive the doctor, so they own their input. */
typedef struct {
    Doctor *doctor;
    DoctorInput input;
    json_t *findings;
} CheckJob;

/* The probe of one host. Its thread may outlive the run, so it holds a reference to the config. */
typedef struct {
    Doctor *doctor;
    HostCheck *check;
    DaemonConfig *config;
    const HostAccess *host;
    bool powered_off;
    PowerCancel *cancel;
    HostProbe probe;
} ProbeJob;

static void input_init(DoctorInput *input, Loop *loop)
{
    Instant now = loop_now(loop);
    g_autoptr(Status) status = controller_status(loop_controller(loop), now);

    *input = (DoctorInput){
        .config = daemon_config_ref(loop_config(loop)),
        .snapshot = controller_snapshot(loop_controller(loop), now),
        .hosts = g_new(HostCheck, status->hosts->len),
        .count = (int)status->hosts->len,
        .hold = g_strdup(status->hold),
        .reload_refusal = g_strdup(loop_last_reload(loop)->refusal),
        .unprotected = controller_unprotected_vms(loop_controller(loop), now, MAX_UNPROTECTED),
        .protected_vms = status->protected_vms,
        .unnamed_failures = agents_unnamed_failures(loop_agents(loop)),
        .paused = status->paused,
        .now_s = now.wall_ms / SECOND_MS,
    };
    for (unsigned i = 0; i < status->alarms->len; i++)
        strings_add(&input->alarms, status->alarms->pdata[i]);
    for (int i = 0; i < input->count; i++) {
        const HostStatus *host = &g_array_index(status->hosts, HostStatus, i);
        AgentInfo agent = agents_info(loop_agents(loop), host->spec->name);

        input->hosts[i] = (HostCheck){
            .access = daemon_config_host(input->config, host->spec->name),
            .powered_off = host->power != POWER_ON,
            .wake_proved = host->wake_proved,
            .agent_connected = agent.connected,
            .handshake_failed = agent.handshake_failed,
            .agent_version = g_strdup(agent.version),
            .agent_problem = g_strdup(agent.problem),
            .certificate_expiry_s = agent.certificate_expiry_s,
            .recovery = controller_host_recovery(loop_controller(loop), host->spec->name),
        };
    }
}

static void input_clear(DoctorInput *input)
{
    for (int i = 0; i < input->count; i++) {
        g_free(input->hosts[i].agent_version);
        g_free(input->hosts[i].agent_problem);
        host_recovery_status_clear(&input->hosts[i].recovery);
        host_probe_clear(&input->hosts[i].probe);
    }
    g_free(input->hosts);
    g_free(input->hold);
    g_free(input->reload_refusal);
    g_strfreev(input->alarms);
    g_strfreev(input->unnamed_failures);
    g_array_unref(input->unprotected);
    snapshot_unref(input->snapshot);
    daemon_config_unref(input->config);
}

/* Describes the migration paths, for `placerctl doctor --migrate`. */
static json_t *encode_paths(const DoctorInput *input)
{
    MigrationTls tls = input->snapshot->settings->migration.tls;
    json_t *hosts = json_array();

    for (int i = 0; i < input->count; i++) {
        const HostCheck *check = &input->hosts[i];
        const HostAccess *access = check->access;

        if (check->probe.survey.facts && input->snapshot->hosts[i].state != HOST_EXCLUDED)
            json_array_append_new(
                hosts,
                json_pack("{s:o, s:o, s:o, s:o, s:b}", "name", json_from_text(access->name), "uri",
                          json_from_text(access->uri), "peer_uri", json_from_text(access->peer_uri),
                          "migration_address", json_from_text(access->migration_address),
                          "qemu_tls", host_has_qemu_tls(input, i)));
    }
    return json_pack("{s:b, s:b, s:o}", "tls", tls == MIGRATION_TLS_ALWAYS, "encrypted",
                     tls != MIGRATION_TLS_NEVER, "hosts", hosts);
}

static bool run_checks(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    CheckJob *work = data;
    json_t *list = json_array();

    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        Findings findings = {.list = list, .check = checks[i].name};

        checks[i].run(&work->input, &findings);
        findings_end(&findings);
    }
    work->findings =
        json_pack("{s:o, s:o}", "findings", list, "migration", encode_paths(&work->input));
    return true;
}

static void on_checked(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    CheckJob *work = data;
    DoctorDone done = work->doctor->done;

    work->doctor->done = NULL;
    done(work->doctor->data, error ? NULL : g_steal_pointer(&work->findings), error);
}

static void check_job_free(void *data)
{
    CheckJob *work = data;
    input_clear(&work->input);
    json_decref(work->findings);
    g_free(work);
}

static void begin_checks(Doctor *doctor)
{
    CheckJob *work = g_new(CheckJob, 1);
    g_autoptr(GError) error = NULL;

    *work = (CheckJob){.doctor = doctor, .input = doctor->input};
    if (!doctor->closing) {
        workers_submit(doctor->workers, &(JobSpec){.work = run_checks,
                                                   .done = on_checked,
                                                   .release = check_job_free,
                                                   .data = work});
        return;
    }
    error_set(&error, ERROR_FAILED, "placerd is stopping");
    on_checked(work, RESULT_REFUSED, error);
    check_job_free(work);
}

static bool run_probe(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    ProbeJob *work = data;
    bool dry_run = work->config->control->mode == MODE_DRY_RUN;

    if (!work->powered_off)
        host_probe_libvirt(&work->probe, work->host, dry_run ? VIRT_READ_ONLY : VIRT_READ_WRITE);
    if (work->host->power.driver != POWER_DRIVER_NONE)
        host_probe_power(&work->probe, work->host, work->cancel);
    return true;
}

static void probe_job_free(void *data)
{
    ProbeJob *work = data;
    host_probe_clear(&work->probe);
    daemon_config_unref(work->config);
    g_free(work);
}

static void advance(Doctor *doctor);

static void on_probed(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    ProbeJob *work = data;

    if (error) {
        work->check->probe.libvirt_problem = g_strdup(error->message);
    } else {
        work->check->probe = work->probe;
        work->probe = (HostProbe){0};
    }
    work->doctor->probing--;
    advance(work->doctor);
}

static void begin_probe(Doctor *doctor, HostCheck *check)
{
    ProbeJob work = {
        .doctor = doctor,
        .check = check,
        .config = daemon_config_ref(doctor->input.config),
        .host = check->access,
        .powered_off = check->powered_off,
        .cancel = doctor->cancel,
    };

    doctor->probing++;
    workers_submit(doctor->workers, &(JobSpec){.lane = check->access->name,
                                               .timeout_ms = PROBE_MS,
                                               .work = run_probe,
                                               .done = on_probed,
                                               .release = probe_job_free,
                                               .data = g_memdup2(&work, sizeof work)});
}

static void advance(Doctor *doctor)
{
    DoctorInput *input = &doctor->input;

    while (!doctor->closing && doctor->probing < PROBES_AT_ONCE && doctor->next < input->count)
        begin_probe(doctor, &input->hosts[doctor->next++]);
    if (doctor->probing == 0)
        begin_checks(doctor);
}

bool doctor_run(Doctor *doctor, DoctorDone done, void *data)
{
    if (doctor->done)
        return false;
    doctor->done = done;
    doctor->data = data;
    doctor->next = 0;
    input_init(&doctor->input, doctor->loop);
    advance(doctor);
    return true;
}

Doctor *doctor_new(Loop *loop)
{
    Doctor *doctor = g_new0(Doctor, 1);
    doctor->loop = loop;
    doctor->workers = workers_new(loop_uv(loop), MAX_THREADS, 1);
    doctor->cancel = power_cancel_new();
    return doctor;
}

bool doctor_close(Doctor *doctor)
{
    doctor->closing = true;
    power_cancel_trigger(doctor->cancel);
    bool idle = workers_close(doctor->workers, CLOSE_GRACE_MS);
    if (idle)
        power_cancel_free(doctor->cancel);
    g_assert(!doctor->done);
    g_free(doctor);
    return idle;
}

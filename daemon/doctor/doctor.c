/* Calls on a few hosts at a time, then judges what was found off the loop. */
#include "daemon/doctor/doctor.h"

#include "base/strings.h"
#include "base/units.h"
#include "daemon/doctor/examination.h"
#include "daemon/runtime/workers.h"

#define VISITS_AT_ONCE 32
#define MAX_THREADS 128 /* leaves room for those that frozen hosts keep */
#define VISIT_MS (30 * SECOND_MS)
#define CLOSE_GRACE_MS 200

struct Doctor {
    Workers *workers;
    PowerCancel *cancel;
    bool closing;

    /* The examination under way, if there is a call. */
    Call *call;
    Examination examination;
    int next;
    int visiting;
    json_t *findings;
};

/* One visit. Its thread may outlive the examination, so it holds what it reads. */
typedef struct {
    Doctor *doctor;
    Patient *patient;
    DaemonConfig *config;
    const HostAccess *host;
    bool asleep;
    PowerCancel *cancel;
    Visit visit;
} Round;

static void examination_begin(Examination *examination, Daemon *daemon)
{
    Instant now = daemon_now(daemon);
    g_autoptr(Status) status = controller_status(daemon_controller(daemon), now);

    *examination = (Examination){
        .config = daemon_config_ref(daemon_config(daemon)),
        .snapshot = controller_snapshot(daemon_controller(daemon), now),
        .patients = g_new(Patient, status->hosts->len),
        .count = (int)status->hosts->len,
        .hold = g_strdup(status->hold),
        .paused = status->paused,
        .now_s = now.wall_ms / SECOND_MS,
    };
    for (unsigned i = 0; i < status->alarms->len; i++)
        strings_add(&examination->alarms, status->alarms->pdata[i]);
    for (int i = 0; i < examination->count; i++) {
        const HostStatus *host = &g_array_index(status->hosts, HostStatus, i);
        AgentInfo agent = agents_info(daemon_agents(daemon), host->spec->name);

        examination->patients[i] = (Patient){
            .access = daemon_config_host(examination->config, host->spec->name),
            .asleep = host->power != POWER_ON,
            .wake_proved = host->wake_proved,
            .agent_connected = agent.connected,
            .agent_version = g_strdup(agent.version),
            .agent_problem = g_strdup(agent.problem),
            .certificate_expiry_s = agent.certificate_expiry_s,
        };
    }
}

static void examination_clear(Examination *examination)
{
    for (int i = 0; i < examination->count; i++) {
        g_free(examination->patients[i].agent_version);
        g_free(examination->patients[i].agent_problem);
        visit_clear(&examination->patients[i].visit);
    }
    g_free(examination->patients);
    g_free(examination->hold);
    g_strfreev(examination->alarms);
    snapshot_unref(examination->snapshot);
    daemon_config_unref(examination->config);
}

static void judge(void *data)
{
    Doctor *doctor = data;
    doctor->findings = findings_of(&doctor->examination);
}

static void on_judged(void *data, const GError *error)
{
    Doctor *doctor = data;
    Call *call = g_steal_pointer(&doctor->call);

    examination_clear(&doctor->examination);
    call_end(call, error ? reply_busy(error->message) : reply_json(doctor->findings));
}

static bool make_round(Job *job G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    Round *round = data;
    bool dry_run = round->config->control->mode == MODE_DRY_RUN;

    if (!round->asleep)
        visit_libvirt(&round->visit, round->host, dry_run ? VIRT_READ_ONLY : VIRT_READ_WRITE);
    if (round->host->power.driver != POWER_DRIVER_NONE)
        visit_power(&round->visit, round->host, round->cancel);
    return true;
}

static void round_free(void *data)
{
    Round *round = data;
    visit_clear(&round->visit);
    daemon_config_unref(round->config);
    g_free(round);
}

static void go_on(Doctor *doctor);

static void on_round_made(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    Round *round = data;

    if (error) {
        round->patient->visit.libvirt_problem = g_strdup(error->message);
    } else {
        round->patient->visit = round->visit;
        round->visit = (Visit){0};
    }
    round->doctor->visiting--;
    go_on(round->doctor);
}

static void begin_round(Doctor *doctor, Patient *patient)
{
    Round round = {
        .doctor = doctor,
        .patient = patient,
        .config = daemon_config_ref(doctor->examination.config),
        .host = patient->access,
        .asleep = patient->asleep,
        .cancel = doctor->cancel,
    };

    doctor->visiting++;
    workers_submit(doctor->workers, &(JobSpec){.lane = patient->access->name,
                                               .timeout_ms = VISIT_MS,
                                               .work = make_round,
                                               .done = on_round_made,
                                               .release = round_free,
                                               .data = g_memdup2(&round, sizeof round)});
}

static void go_on(Doctor *doctor)
{
    Examination *examination = &doctor->examination;

    while (!doctor->closing && doctor->visiting < VISITS_AT_ONCE &&
           doctor->next < examination->count)
        begin_round(doctor, &examination->patients[doctor->next++]);
    if (doctor->visiting == 0)
        daemon_offload(doctor->call->daemon, judge, on_judged, doctor);
}

void doctor_examine(Doctor *doctor, Call *call)
{
    if (doctor->call) {
        call_end(call, reply_busy("placerd is examining the cluster already; try again shortly"));
        return;
    }
    doctor->call = call;
    doctor->next = 0;
    examination_begin(&doctor->examination, call->daemon);
    go_on(doctor);
}

Doctor *doctor_new(uv_loop_t *loop)
{
    Doctor *doctor = g_new0(Doctor, 1);
    doctor->workers = workers_new(loop, MAX_THREADS, 1);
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
    g_assert(!doctor->call);
    g_free(doctor);
    return idle;
}

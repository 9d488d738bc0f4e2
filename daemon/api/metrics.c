/* GET /metrics. VMs have no series of their own, so the size follows the number of hosts. */
#include "base/units.h"
#include "control/interface/disk_status.h"
#include "daemon/api/exposition.h"
#include "daemon/api/handlers.h"

/* Loops over the hosts of a Status, declaring `const HostStatus *host`. */
#define STATUS_EACH_HOST(host, status)                                                             \
    for (const HostStatus *(host) = (const HostStatus *)(void *)(status)->hosts->data,             \
                          *end = (host) + (status)->hosts->len;                                    \
         (host) < end; (host)++)

static double seconds(int64_t ms)
{
    return (double)ms / SECOND_MS;
}

static void add_daemon(Exposition *out, Loop *loop, const Status *status)
{
    const DaemonConfig *config = loop_config(loop);
    const Leadership *leadership = store_leadership(loop_store(loop));

    expose_gauges(out, "info", "Always 1.");
    expose_sample(out,
                  LABELS("version", PLACERD_VERSION, "mode", mode_names[status->mode], "policy",
                         config->control->settings->policy),
                  1);
    expose_gauge(out, "start_time_seconds", "When this process started.",
                 seconds(loop_counts(loop)->started_wall_ms));
    expose_gauge(out, "leader", "Whether this daemon leads. One with no standby always does.",
                 leadership->leading);
    expose_counter(out, "elections_won_total", "How often this process has become the leader.",
                   (double)leadership->terms);
    expose_gauge(out, "healthy", "Whether /healthz passes.", !loop_health_problem(loop));
    expose_gauge(out, "config_last_reload_successful",
                 "0 if the last reload was refused, so that the old settings stay.",
                 !loop_last_reload(loop)->refusal);
    expose_gauge(out, "certificate_expiry_timestamp_seconds",
                 "When the daemon's certificate or its authority's expires, whichever is sooner.",
                 (double)credentials_expiry_s(config->credentials));
}

static void add_holds(Exposition *out, const Status *status)
{
    expose_gauge(out, "paused", "Whether the operator has paused placerd.", status->paused);
    expose_gauge(out, "held", "Whether placerd has put its own actions on hold.",
                 status->hold != NULL);
    expose_gauge(out, "quiet", "Whether it is within quiet hours.", status->quiet);
    expose_gauge(out, "alarms", "Conditions that need a person.", status->alarms->len);
}

static void add_states(Exposition *out, const Status *status)
{
    int counts[HOST_UNKNOWN + 1] = {0};

    expose_gauges(out, "host_state", "Always 1; the label is the host's state.");
    STATUS_EACH_HOST (host, status) {
        expose_sample(out, LABELS("host", host->spec->name, "state", host_state_name(host->state)),
                      1);
        counts[host->state]++;
    }
    expose_gauges(out, "hosts", "Hosts in each state.");
    for (HostState state = 0; state <= HOST_UNKNOWN; state++)
        expose_sample(out, LABELS("state", host_state_name(state)), counts[state]);

    expose_gauges(out, "host_drained", "Whether the operator has taken a host out of service.");
    STATUS_EACH_HOST (host, status)
        expose_sample(out, LABELS("host", host->spec->name), host->drained);
    expose_gauges(out, "host_power_state", "Always 1, for each host that has a power driver.");
    STATUS_EACH_HOST (host, status) {
        if (host->spec->can_power)
            expose_sample(
                out, LABELS("host", host->spec->name, "state", power_state_names[host->power]), 1);
    }
}

static double load_of(const HostStatus *host, Resource resource)
{
    return host_status_has_load(host) ? host->load.of[resource] : NAN;
}

static double high_threshold_of(const HostStatus *host, Resource resource)
{
    return host->thresholds.of[resource].high;
}

static void add_by_resource(Exposition *out, const Status *status,
                            double (*value)(const HostStatus *host, Resource resource))
{
    STATUS_EACH_HOST (host, status) {
        for (Resource r = 0; r < RESOURCE_COUNT; r++) {
            if (resource_counts_on(r, host->spec))
                expose_sample(out, LABELS("host", host->spec->name, "resource", resources[r].key),
                              value(host, r));
        }
    }
}

static void add_loads(Exposition *out, const Status *status)
{
    expose_gauges(out, "host_load_ratio", "A host's mean load over the window.");
    add_by_resource(out, status, load_of);
    expose_gauges(out, "host_high_threshold_ratio", "The load above which a host is overloaded.");
    add_by_resource(out, status, high_threshold_of);

    expose_gauges(out, "host_overloaded", "Whether a full window's mean is above a threshold.");
    STATUS_EACH_HOST (host, status)
        expose_sample(out, LABELS("host", host->spec->name), host_status_is_overloaded(host));
    expose_gauges(out, "host_allocated_ratio", "Memory given to guests, of the most that may be.");
    STATUS_EACH_HOST (host, status)
        expose_sample(out, LABELS("host", host->spec->name),
                      host_status_has_load(host) ? host->load.allocated : NAN);
    expose_gauges(out, "host_vms", "Running and paused guests, as last reported.");
    STATUS_EACH_HOST (host, status)
        expose_sample(out, LABELS("host", host->spec->name), host->active_vms);
}

static void add_agents(Exposition *out, const Agents *agents, const Status *status)
{
    AgentsCounts counts = agents_counts(agents);

    expose_gauges(out, "host_report_age_seconds", "Time since a host's latest report, if any.");
    STATUS_EACH_HOST (host, status)
        expose_sample(out, LABELS("host", host->spec->name),
                      host->report_age_ms < 0 ? NAN : seconds(host->report_age_ms));
    expose_gauges(out, "host_certificate_expiry_timestamp_seconds",
                  "When the certificate that a host's agent last presented expires.");
    STATUS_EACH_HOST (host, status) {
        int64_t expiry_s = agents_info(agents, host->spec->name).certificate_expiry_s;

        expose_sample(out, LABELS("host", host->spec->name), expiry_s ? (double)expiry_s : NAN);
    }
    expose_gauge(out, "agents_connected", "Agents that are connected.", counts.connected);
    expose_counter(out, "agent_reports_total", "Reports received.", (double)counts.reports);
    expose_counter(out, "agent_refusals_total", "Peers refused, or dropped for invalid messages.",
                   (double)counts.refusals);
}

static void add_energy(Exposition *out, const Status *status)
{
    expose_gauges(out, "host_estimated_watts", "A host's draw, by its watts curve.");
    STATUS_EACH_HOST (host, status)
        expose_sample(out, LABELS("host", host->spec->name), host->watts);
    expose_gauge(out, "estimated_watts", "The cluster's draw.", status->watts);
    expose_gauge(out, "estimated_saved_watts", "The idle draw of the hosts that are off.",
                 status->saved_watts);
    expose_counter(out, "estimated_used_joules_total", "Energy used.", status->used_joules);
    expose_counter(out, "estimated_saved_joules_total", "Energy saved by powering hosts off.",
                   status->saved_joules);
}

static void add_recovery(Exposition *out, const Status *status)
{
    int fenced = 0, suspect = 0;

    STATUS_EACH_HOST (host, status) {
        fenced += host->fenced;
        suspect += host->suspect;
    }
    expose_gauge(out, "protected_vms", "Guests that would be restarted if their host died.",
                 status->protected_vms);
    expose_gauge(out, "unprotected_vms", "Guests that would not be, while recovery is on.",
                 status->unprotected_vms);
    expose_gauge(out, "fenced_hosts", "Hosts that have been fenced, and have not come back.",
                 fenced);
    expose_gauge(out, "suspect_hosts", "Hosts whose agent and libvirt have both been silent.",
                 suspect);
}

static void add_disk_copies(Exposition *out, const Controller *controller, Instant now)
{
    g_autoptr(DiskStatus) disks = controller_disks(controller, now);
    double bytes[COPY_STATE_COUNT] = {0};

    STORAGE_EACH (const CopyStatus, copy, disks->copies)
        bytes[copy->state] += (double)copy->data_bytes;
    expose_gauges(out, "disk_copy_bytes", "The room that copies of local disks take.");
    for (CopyState state = 0; state < COPY_STATE_COUNT; state++)
        expose_sample(out, LABELS("state", copy_state_names[state]), bytes[state]);
}

static void add_open_operations(Exposition *out, const Controller *controller)
{
    g_autoptr(GPtrArray) operations = controller_operations(controller);
    int open[ACTION_COUNT][STAGE_COUNT] = {0};

    for (guint i = 0; i < operations->len; i++) {
        const OperationInfo *operation = operations->pdata[i];

        open[operation->type][operation->stage]++;
    }
    expose_gauges(out, "open_operations", "Operations that are proposed, queued or under way.");
    for (ActionType type = 0; type < ACTION_COUNT; type++) {
        for (Stage stage = 0; !stage_is_final(stage); stage++)
            expose_sample(out, LABELS("type", action_kinds[type].name, "stage", stage_names[stage]),
                          open[type][stage]);
    }
}

static void add_ended_operations(Exposition *out, const DaemonCounts *counts)
{
    expose_counters(out, "operations_total", "Operations that have ended.");
    for (ActionType type = 0; type < ACTION_COUNT; type++) {
        for (Stage stage = STAGE_DONE; stage < STAGE_COUNT; stage++)
            expose_sample(out,
                          LABELS("type", action_kinds[type].name, "outcome", stage_names[stage]),
                          (double)counts->ended[type][stage]);
    }
    expose_histograms(out, "operation_duration_seconds", "How long successful operations took.");
    for (ActionType type = 0; type < ACTION_COUNT; type++)
        expose_histogram(out, LABELS("type", action_kinds[type].name), &counts->durations[type],
                         operation_bounds_s);
}

static void add_plan(Exposition *out, const PlanSummary *plan, const DaemonCounts *counts)
{
    int unresolved[CAUSE_COUNT] = {0};

    for (guint i = 0; plan && i < plan->unresolved->len; i++)
        unresolved[g_array_index(plan->unresolved, Unresolved, i).kind]++;
    expose_gauges(out, "unresolved", "Problems that the latest plan could not resolve.");
    for (Cause kind = 0; plan && kind <= CAUSE_RECOVERY; kind++)
        expose_sample(out, LABELS("kind", cause_names[kind]), unresolved[kind]);

    expose_gauge(out, "failover_wanted_hosts", "The failover setting.",
                 plan ? (double)plan->settings->failover : NAN);
    expose_gauge(out, "failover_room_hosts", "How many hosts may be lost, up to that setting.",
                 plan && plan->failover_capacity >= 0 ? (double)plan->failover_capacity : NAN);
    expose_gauge(out, "last_plan_timestamp_seconds", "When the latest plan was begun.",
                 plan ? seconds(plan->wall_ms) : NAN);
    expose_gauge(out, "plan_interval_seconds", "The interval setting.",
                 plan ? seconds(plan->settings->interval_ms) : NAN);
    expose_histograms(out, "planning_duration_seconds", "How long plans took to make.");
    expose_histogram(out, NULL, &counts->planning, planning_bounds_s);
}

static void add_queue(Exposition *out, const Controller *controller, Instant now)
{
    g_autoptr(GPtrArray) requests = controller_requests(controller);
    int64_t longest_ms = 0;
    int waiting = 0;

    for (guint i = 0; i < requests->len; i++) {
        const StartRequestInfo *request = requests->pdata[i];

        if (request->state != REQUEST_WAITING)
            continue;
        waiting++;
        longest_ms = MAX(longest_ms, now.wall_ms - request->submitted_wall_ms);
    }
    expose_gauge(out, "queue_waiting_vms", "Submitted VMs that wait for a host.", waiting);
    expose_gauge(out, "queue_longest_wait_seconds", "How long the oldest of them has waited.",
                 seconds(longest_ms));
}

void handle_metrics(Call *call)
{
    Loop *loop = call->loop;
    const Controller *controller = loop_controller(loop);
    Instant now = loop_now(loop);
    g_autoptr(Status) status = controller_status(controller, now);
    Exposition out = {g_string_new(NULL), NULL};

    add_daemon(&out, loop, status);
    /* A standby's cluster metrics would be stale, and would duplicate the leader's. */
    if (store_leadership(loop_store(loop))->leading) {
        add_holds(&out, status);
        add_states(&out, status);
        add_loads(&out, status);
        add_agents(&out, loop_agents(loop), status);
        add_energy(&out, status);
        add_recovery(&out, status);
        add_disk_copies(&out, controller, now);
        add_open_operations(&out, controller);
        add_ended_operations(&out, loop_counts(loop));
        add_plan(&out, controller_plan(controller), loop_counts(loop));
        add_queue(&out, controller, now);
    }
    call_end(call, reply_text(MEDIA_EXPOSITION, g_string_free(out.text, false)));
}

/*
 * Each trial puts the copies in a snapshot of its own, and asks a new ledger about failover
 * capacity. Where a host has very many, one VM stands for several. That can only make a restart
 * harder, so what passes is still right.
 */
#include "planner/headroom/copies.h"

#include "planner/headroom/trial.h"

#define MOST_VMS_ON_HOST 1024
#define FEWEST_VMS_ON_HOST 16
#define MOST_VMS_ADDED 200000

/* Under a together rule, the hosts that are tried as the one host of all copies. */
#define SOLE_HOSTS_TRIED 16

/* A cluster with copies added. It borrows all that its VMs and specs point to. */
typedef struct {
    const Ledger *ledger;
    int vm;
    int losses;
    GArray *vms;   /* of Vm */
    VmSpec *specs; /* two for each host */
    bool merged;   /* some VM stands for several copies */
    Snapshot snapshot;
} CopyTrial;

static CopyTrial copy_trial_make(const Ledger *ledger, int vm, int losses)
{
    CopyTrial trial = {
        .ledger = ledger,
        .vm = vm,
        .losses = losses,
        .vms = g_array_new(false, false, sizeof(Vm)),
        .specs = g_new(VmSpec, 2 * (size_t)ledger->host_count),
        .snapshot = *ledger->snapshot,
    };

    g_array_append_vals(trial.vms, ledger->snapshot->vms, (guint)ledger->vm_count);
    return trial;
}

static void copy_trial_clear(CopyTrial *trial)
{
    g_array_unref(trial->vms);
    g_free(trial->specs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CopyTrial, copy_trial_clear)

/* How many copies one VM stands for. Where vCPUs are limited, it must not outgrow the threads. */
static int64_t copies_per_vm(const CopyTrial *trial, int host, int64_t count)
{
    const Ledger *ledger = trial->ledger;
    int64_t most_vms =
        CLAMP(MOST_VMS_ADDED / ledger->up_count, FEWEST_VMS_ON_HOST, MOST_VMS_ON_HOST);
    int64_t copies = (count + most_vms - 1) / most_vms;

    if (ledger->settings->vcpus_per_thread > 0)
        copies = MIN(copies, ledger->hosts[host].cpus / ledger->vms[trial->vm].vcpus);
    return MAX(copies, (count + MOST_VMS_ON_HOST - 1) / MOST_VMS_ON_HOST);
}

static void add_vms(CopyTrial *trial, int host, int64_t vm_count, int64_t copies, VmSpec *spec)
{
    Vm vm = trial->ledger->snapshot->vms[trial->vm];

    *spec = *vm.spec;
    spec->memory_bytes *= copies;
    if (trial->ledger->settings->vcpus_per_thread > 0)
        spec->vcpus *= (int)copies;
    vm.spec = spec;
    vm.host = host;
    for (int64_t n = 0; copies > 0 && n < vm_count; n++)
        g_array_append_val(trial->vms, vm);
    trial->merged |= copies > 1;
}

static Ledger *open_with_copies(CopyTrial *trial, const int64_t *counts)
{
    g_array_set_size(trial->vms, (guint)trial->ledger->vm_count);
    trial->merged = false;
    for (int host = 0; host < trial->ledger->host_count; host++) {
        if (counts[host] == 0)
            continue;

        int64_t copies = copies_per_vm(trial, host, counts[host]);
        VmSpec *specs = &trial->specs[2 * (size_t)host];

        add_vms(trial, host, counts[host] / copies, copies, &specs[0]);
        add_vms(trial, host, 1, counts[host] % copies, &specs[1]);
    }
    trial->snapshot.vms = (void *)trial->vms->data;
    trial->snapshot.vm_count = (int)trial->vms->len;
    return ledger_new(&trial->snapshot, NULL, NULL);
}

static TrialResult try_copies(const int64_t *counts, void *context)
{
    CopyTrial *trial = context;

    if (trial->losses == 0)
        return (TrialResult){.holds = true, .work = 1};

    g_autoptr(Ledger) ledger = open_with_copies(trial, counts);
    TrialResult result = trial_check_failover(ledger, trial->losses);

    result.certain &= !trial->merged;
    return result;
}

/* `by_slots` has the hosts with the most slots first. */
static int64_t fill_one_host(CountProblem problem, const GArray *by_slots, int64_t *counts,
                             int64_t *at_most)
{
    g_autoptr(GArray) sole = ranking_new();
    int64_t best = 0, highest = 0;
    int best_host = NO_HOST;

    problem.order = sole;
    for (guint n = 0; n < by_slots->len; n++) {
        int host = ranking_at(by_slots, n);
        int64_t limit = MIN(problem.limits[host], *at_most), count = 0;

        g_array_set_size(sole, 0);
        ranking_add(sole, host, 0);
        if (n < SOLE_HOSTS_TRIED && limit > best)
            count = maximise_counts(&problem, counts, &limit);
        highest = MAX(highest, limit);
        if (count > best) {
            best = count;
            best_host = host;
        }
    }
    for (int host = 0; host < problem.host_count; host++)
        counts[host] = host == best_host ? best : 0;
    *at_most = highest;
    return best;
}

int64_t copies_distribute(const Ledger *ledger, int vm, const Slots *slots, int losses,
                          int64_t *counts, int64_t *at_most)
{
    g_auto(CopyTrial) trial = copy_trial_make(ledger, vm, losses);
    g_autoptr(GArray) order = ranking_new();
    CountProblem problem = {ledger->host_count, order,      slots->of_host,
                            slots->domains,     try_copies, &trial};

    /* Filling the fullest hosts first leaves the largest gaps for restarts. */
    for (int host = 0; host < ledger->host_count; host++)
        if (slots->of_host[host] > 0)
            ranking_add(order, host,
                        (double)(slots->together ? -slots->of_host[host]
                                                 : ledger_room_bytes(ledger, host)));
    ranking_sort(order);
    return slots->together ? fill_one_host(problem, order, counts, at_most)
                           : maximise_counts(&problem, counts, at_most);
}

char *copies_shortfall_text(const Ledger *ledger, int vm, const int64_t *counts)
{
    g_auto(CopyTrial) trial = copy_trial_make(ledger, vm, ledger->settings->failover);
    g_autoptr(Ledger) changed = open_with_copies(&trial, counts);

    /* The text would give the size of a VM that stands for several. */
    return trial.merged || ledger_has_failover(changed) ? NULL : refusal_shortfall_text(changed);
}

#include "control/inventory/vm.h"

#include "base/text.h"
#include "control/inventory/host.h"
#include "control/inventory/last_seen.h"
#include "control/state/persist.h"

/* Long enough to keep what was learnt of a guest through its host's reboot or the daemon's. */
#define REMEMBER_MS HOUR_MS

#define MAX_DOUBLINGS 6

InventoryVm *guest_obtain(Controller *controller, const char *key)
{
    InventoryVm *guest = g_hash_table_lookup(controller->guest_index, key);

    if (guest)
        return guest;
    guest = g_new(InventoryVm, 1);
    *guest = (InventoryVm){
        .key = g_strdup(key),
        .sightings = g_array_sized_new(false, false, sizeof(Observation), 1),
        .seen_ms = controller->now.ms,
        .twin_since_ms = NEVER,
        .memory_used_bytes = -1,
        .forecast_saved_ms = controller->now.ms - g_str_hash(key) % HOUR_MS,
        .dirty_bytes_per_s = NAN,
        .measured_ms = LONG_AGO,
        .cooldown_ms = LONG_AGO,
        .slot = NO_VM,
    };
    g_ptr_array_add(controller->guests, guest);
    g_hash_table_insert(controller->guest_index, guest->key, guest);
    return guest;
}

void guest_free(InventoryVm *guest)
{
    g_free(guest->key);
    g_clear_pointer(&guest->spec, vm_spec_unref);
    g_array_unref(guest->sightings);
    g_clear_pointer(&guest->looks, g_array_unref);
    window_clear(&guest->window);
    forecast_clear(&guest->forecast);
    g_clear_pointer(&guest->backoffs, g_array_unref);
    g_free(guest);
}

void guest_set_spec(Controller *controller, InventoryVm *guest, VmSpec *spec)
{
    if (spec == guest->spec)
        return;
    for (guint i = 0; i < guest->sightings->len; i++)
        last_seen_mark(controller, g_array_index(guest->sightings, Observation, i).node);
    g_clear_pointer(&guest->spec, vm_spec_unref);
    guest->spec = vm_spec_ref(spec);
}

static int sighting_index(const InventoryVm *guest, const InventoryHost *node)
{
    for (guint i = 0; i < guest->sightings->len; i++) {
        if (g_array_index(guest->sightings, Observation, i).node == node)
            return (int)i;
    }
    return -1;
}

const Observation *guest_sighting(const InventoryVm *guest, const InventoryHost *node)
{
    int index = sighting_index(guest, node);

    return index < 0 ? NULL : &g_array_index(guest->sightings, Observation, index);
}

void guest_sight(Controller *controller, InventoryVm *guest, Observation sighting)
{
    int index = sighting_index(guest, sighting.node);
    Observation *known = index < 0 ? NULL : &g_array_index(guest->sightings, Observation, index);

    if (!known || known->state != sighting.state || known->autostart != sighting.autostart)
        last_seen_mark(controller, sighting.node);
    if (known) {
        *known = sighting;
        return;
    }
    g_array_append_val(guest->sightings, sighting);
    g_ptr_array_add(sighting.node->guests, guest);
}

void guest_unsight(Controller *controller, InventoryVm *guest, InventoryHost *node)
{
    int index = sighting_index(guest, node);

    if (index < 0)
        return;
    g_array_remove_index(guest->sightings, index);
    g_ptr_array_remove(node->guests, guest);
    last_seen_mark(controller, node);
}

void guest_unsight_all(Controller *controller, InventoryHost *node)
{
    while (node->guests->len > 0)
        guest_unsight(controller, node->guests->pdata[0], node);
}

const InventoryHost *guest_paused_on(const InventoryVm *guest)
{
    for (guint i = 0; i < guest->sightings->len; i++) {
        const Observation *sighting = &g_array_index(guest->sightings, Observation, i);

        if (sighting->state == VM_PAUSED)
            return sighting->node;
    }
    return NULL;
}

static Inspection *find_look(const InventoryVm *guest, const InventoryHost *node)
{
    for (guint i = 0; guest->looks && i < guest->looks->len; i++) {
        if (g_array_index(guest->looks, Inspection, i).node == node)
            return &g_array_index(guest->looks, Inspection, i);
    }
    return NULL;
}

static Inspection *obtain_look(InventoryVm *guest, const InventoryHost *node)
{
    if (!guest->looks)
        guest->looks = g_array_new(false, false, sizeof(Inspection));
    if (!find_look(guest, node))
        g_array_append_val(guest->looks, ((Inspection){node, LONG_AGO, LONG_AGO}));
    return find_look(guest, node);
}

/* Reports are taken in order, so a look has done its work once its host has sent a later one. */
static void forget_old_looks(InventoryVm *guest)
{
    for (guint i = guest->looks ? guest->looks->len : 0; i-- > 0;) {
        const Inspection *look = &g_array_index(guest->looks, Inspection, i);

        if (look->node->reported_ms >= MAX(look->at_ms, look->undefined_ms))
            g_array_remove_index_fast(guest->looks, i);
    }
}

bool guest_is_settled_since(const InventoryVm *guest, const InventoryHost *node, int64_t ms)
{
    const Inspection *look = find_look(guest, node);

    return look && look->at_ms > ms;
}

bool guest_is_undefined_since(const InventoryVm *guest, const InventoryHost *node, int64_t ms)
{
    const Inspection *look = find_look(guest, node);

    return look && look->undefined_ms > ms;
}

void guest_note_undefined(Controller *controller, InventoryVm *guest, InventoryHost *node)
{
    const Observation *sighting = guest_sighting(guest, node);

    if (!node || !node->config)
        return;
    obtain_look(guest, node)->undefined_ms = controller->now.ms;
    if (sighting && sighting->state == VM_STOPPED)
        guest_unsight(controller, guest, node);
}

void guest_settle(Controller *controller, InventoryVm *guest, InventoryHost *node,
                  const DomainStatus *presence)
{
    static const VmState states[] = {
        [DOMAIN_STOPPED] = VM_STOPPED,
        [DOMAIN_PAUSED] = VM_PAUSED,
        [DOMAIN_RUNNING] = VM_RUNNING,
    };

    /* Without a spec it cannot stand in a snapshot, so leave it to the reports, which bring one. */
    if (!node || !node->config || !guest->spec || presence->state == DOMAIN_UNREACHABLE)
        return;
    obtain_look(guest, node)->at_ms = controller->now.ms;
    if (presence->state == DOMAIN_ABSENT)
        guest_unsight(controller, guest, node);
    else
        guest_sight(controller, guest,
                    (Observation){node, states[presence->state], false, presence->autostart,
                                  controller->now.ms});
}

bool guest_trusts(const InventoryVm *guest, const Observation *sighting, int64_t now_ms)
{
    return node_is_heard(sighting->node, now_ms) ||
           (guest->twin_confirmed && sighting->node->expected);
}

/* Orders a guest's sightings by how much each says about where it really is. */
static int weight(const Observation *sighting, int64_t now_ms)
{
    if (sighting->state == VM_STOPPED)
        return 1;
    if (sighting->incoming)
        return 2;
    return 3 + (sighting->state == VM_RUNNING) + 2 * node_is_heard(sighting->node, now_ms);
}

Location guest_locate_by_reports(const InventoryVm *guest, int64_t now_ms)
{
    const Observation *all = (const Observation *)(void *)guest->sightings->data;
    const Observation *best = NULL;

    for (guint i = 0; i < guest->sightings->len; i++) {
        if (!best || weight(&all[i], now_ms) > weight(best, now_ms))
            best = &all[i];
    }
    if (!best)
        return (Location){0};

    Location location = {.host = best->node, .state = best->state};

    if (best->incoming)
        location.doubt = "it is arriving from a host that does not report it";
    for (guint i = 0; i < guest->sightings->len; i++) {
        const Observation *other = &all[i];

        if (other == best || other->state == VM_STOPPED || !guest_trusts(guest, other, now_ms))
            continue;
        location.towards = other->node;
        if (other->incoming)
            continue;
        location.duplicate = guest->twin_confirmed;
        location.doubt = location.duplicate
                             ? "it runs on two hosts; destroy one copy, and check its disks"
                             : "it is seen on two hosts";
    }
    return location;
}

Location guest_locate(const InventoryVm *guest, int64_t now_ms)
{
    Location location = guest_locate_by_reports(guest, now_ms);
    const Operation *task = guest->task;

    if (!task || !guest->spec)
        return location;
    if (task->offline) {
        location.doubt = "its definition is being moved";
        return location;
    }
    if (!task->to->config || (task->from && !task->from->config)) {
        /* It keeps its room on the target, where it may not have been reported yet. */
        if (task->to->config)
            location = (Location){.host = task->to, .state = VM_RUNNING};
        location.doubt = "it was on its way to or from a host that is no longer configured";
        return location;
    }

    /* The two hosts' reports are out of step with each other, so in mid-move they are no guide. */
    return (Location){
        .host = task->from,
        .towards = task->to,
        .state = task->before.state == DOMAIN_PAUSED ? VM_PAUSED : VM_RUNNING,
        .doubt = task->stuck ? "the outcome of its last move is not known" : NULL,
    };
}

static bool is_somewhere(const InventoryVm *guest)
{
    return guest->spec && (guest->sightings->len > 0 || guest->task);
}

static void suggest(const Controller *controller, const char *name, GError **error)
{
    g_autofree const char **names = g_new(const char *, controller->guests->len + 1);
    size_t count = 0;

    for (guint i = 0; i < controller->guests->len; i++) {
        const InventoryVm *guest = controller->guests->pdata[i];

        if (is_somewhere(guest))
            names[count++] = guest->spec->name;
    }
    text_unknown(error, "VM", name, names, count);
}

InventoryVm *guest_find(const Controller *controller, const char *name, GError **error)
{
    g_autofree char *uuid = g_ascii_strdown(name, -1);
    InventoryVm *found = g_hash_table_lookup(controller->guest_index, uuid);

    if (found && is_somewhere(found) && found->spec->uuid)
        return found;
    found = NULL;
    for (guint i = 0; i < controller->guests->len; i++) {
        InventoryVm *guest = controller->guests->pdata[i];

        if (!is_somewhere(guest) || !g_str_equal(guest->spec->name, name))
            continue;
        if (found) {
            error_set(error, ERROR_INVALID, "two VMs are named \"%s\"; give the UUID, %s or %s",
                      name, found->key, guest->key);
            return NULL;
        }
        found = guest;
    }
    if (!found)
        suggest(controller, name, error);
    return found;
}

double guest_cpu(const InventoryVm *guest)
{
    return window_mean(&guest->window, METRIC_CPU, guest->expected_cpu);
}

int64_t guest_memory_bytes(const InventoryVm *guest)
{
    int64_t latest =
        guest->memory_used_bytes >= 0 ? guest->memory_used_bytes : guest->spec->memory_bytes;

    return (int64_t)window_mean(&guest->window, METRIC_MEMORY, (double)latest);
}

void guest_start_cooldown(Controller *controller, InventoryVm *guest)
{
    guest->cooldown_ms = controller->now.ms + controller->settings->cooldown_ms;
    durable_mark_guest(controller, guest);
}

void guest_note_move(Controller *controller, InventoryVm *guest, InventoryHost *from)
{
    guest_start_cooldown(controller, guest);
    guest->forecast.moves++;
    window_forget_waits(&guest->window);
    node_forget_contention(from);
}

static void clear_backoff(void *data)
{
    Backoff *backoff = data;

    g_free(backoff->host);
    g_free(backoff->reason);
}

void guest_add_backoff(InventoryVm *guest, Backoff backoff)
{
    if (!guest->backoffs) {
        guest->backoffs = g_array_new(false, false, sizeof(Backoff));
        g_array_set_clear_func(guest->backoffs, clear_backoff);
    }
    g_array_append_val(guest->backoffs, backoff);
}

/* Removes the back-off from a host, and returns the failures that it had counted. */
static int take_failures(InventoryVm *guest, const InventoryHost *node)
{
    for (guint i = 0; guest->backoffs && i < guest->backoffs->len; i++) {
        const Backoff *backoff = &g_array_index(guest->backoffs, Backoff, i);
        int failures = backoff->failures;

        if (g_str_equal(backoff->host, node->name)) {
            g_array_remove_index(guest->backoffs, i);
            return failures;
        }
    }
    return 0;
}

void guest_back_off(Controller *controller, InventoryVm *guest, const InventoryHost *node,
                    int64_t base_ms, const char *reason)
{
    int failures = take_failures(guest, node);
    Backoff backoff = {
        .host = g_strdup(node->name),
        .reason = g_strdup(reason),
        .until_ms = controller->now.ms + (base_ms << MIN(failures, MAX_DOUBLINGS)),
        .failures = failures + 1,
    };

    guest_add_backoff(guest, backoff);
    durable_mark_guest(controller, guest);
}

void guest_lift_backoffs(Controller *controller, InventoryVm *guest)
{
    if (!guest->backoffs)
        return;
    g_clear_pointer(&guest->backoffs, g_array_unref);
    durable_mark_guest(controller, guest);
}

/* A back-off outlives its term by a day, so that the next failure finds the count to double. */
static bool has_live_backoff(const InventoryVm *guest, int64_t now_ms)
{
    for (guint i = 0; guest->backoffs && i < guest->backoffs->len; i++) {
        if (now_ms < g_array_index(guest->backoffs, Backoff, i).until_ms + DAY_MS)
            return true;
    }
    return false;
}

bool guest_lapse(Controller *controller, InventoryVm *guest)
{
    int64_t now_ms = controller->now.ms;

    forget_old_looks(guest);
    if (!has_live_backoff(guest, now_ms))
        guest_lift_backoffs(controller, guest);
    if (guest->sightings->len > 0)
        guest->seen_ms = now_ms;
    return now_ms >= MAX(guest->seen_ms + REMEMBER_MS, guest->cooldown_ms) && !guest->backoffs &&
           guest->task_count == 0 && !guest->ticket && guest->paused_by_id == 0 && !guest->unsaved;
}

#include "control/verdict.h"

static bool is_active(const Presence *presence)
{
    return presence->state == PRESENCE_RUNNING || presence->state == PRESENCE_PAUSED;
}

static const Node *find_unreachable(const Task *task, const Event *inspected)
{
    if (task->from && inspected->source.state == PRESENCE_UNREACHABLE)
        return task->from;
    return inspected->target.state == PRESENCE_UNREACHABLE ? task->to : NULL;
}

char *verdict_before(const Task *task, const Event *inspected)
{
    const Presence *source = &inspected->source;
    const Presence *target = &inspected->target;
    const Node *unreachable = find_unreachable(task, inspected);

    if (unreachable) {
        return g_strdup_printf("libvirt on %s cannot be reached: %s", unreachable->name,
                               inspected->text ? inspected->text : "no answer");
    }

    /* Only a persistent guest's live migration replaces a definition with the one that it brings.
     */
    bool replaces = task->from && !task->offline && source->persistent;

    if (is_active(target) || (target->state == PRESENCE_STOPPED && !replaces))
        return g_strdup_printf("%s already has a guest with this UUID", task->to->name);
    if (!task->from)
        return NULL;
    if (task->offline ? source->state != PRESENCE_STOPPED : !is_active(source)) {
        return g_strdup_printf("it is no longer %s on %s", task->offline ? "stopped" : "running",
                               task->from->name);
    }
    if (source->busy)
        return g_strdup_printf("libvirt on %s is busy with another job on it", task->from->name);
    return NULL;
}

static Outcome outcome_of_definition(const Presence *source, const Presence *target)
{
    if (target->state == PRESENCE_ABSENT)
        return source->state == PRESENCE_ABSENT ? OUTCOME_ON_NEITHER : OUTCOME_STAYED;
    return is_active(source) ? OUTCOME_ON_BOTH : OUTCOME_ARRIVED;
}

static Outcome outcome_of_migration(const Presence *source, const Presence *target)
{
    if (is_active(source))
        return is_active(target) ? OUTCOME_ON_BOTH : OUTCOME_STAYED;
    if (is_active(target))
        return OUTCOME_ARRIVED;

    /* It has been shut down. If only the target defines it, that happened after it got there. */
    bool shut_down_there = source->state == PRESENCE_ABSENT && target->state == PRESENCE_STOPPED;

    return shut_down_there ? OUTCOME_ARRIVED : OUTCOME_ON_NEITHER;
}

Outcome verdict_after(const Task *task, const Event *inspected)
{
    const Presence *source = &inspected->source;
    const Presence *target = &inspected->target;

    if (find_unreachable(task, inspected))
        return OUTCOME_UNREACHABLE;
    if (target->busy || (task->from && source->busy))
        return OUTCOME_UNDER_WAY;
    if (!task->from)
        return target->state == PRESENCE_ABSENT ? OUTCOME_STAYED : OUTCOME_ARRIVED;
    return task->offline ? outcome_of_definition(source, target)
                         : outcome_of_migration(source, target);
}

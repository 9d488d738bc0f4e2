#include "control/ops/outcome.h"

static bool is_active(const DomainStatus *status)
{
    return status->state == DOMAIN_RUNNING || status->state == DOMAIN_PAUSED;
}

static const InventoryHost *find_unreachable(const Operation *op, const Event *inspected)
{
    if (op->from && inspected->source.state == DOMAIN_UNREACHABLE)
        return op->from;
    return inspected->target.state == DOMAIN_UNREACHABLE ? op->to : NULL;
}

char *verdict_before(const Operation *op, const Event *inspected)
{
    const DomainStatus *source = &inspected->source;
    const DomainStatus *target = &inspected->target;
    const InventoryHost *unreachable = find_unreachable(op, inspected);

    if (unreachable) {
        return g_strdup_printf("libvirt on %s cannot be reached: %s", unreachable->name,
                               inspected->text ? inspected->text : "no answer");
    }

    /* Only a persistent guest's live migration replaces a definition with the one that it brings.
     */
    bool replaces = op->from && !op->offline && source->persistent;

    if (is_active(target) || (target->state == DOMAIN_STOPPED && !replaces))
        return g_strdup_printf("%s already has a guest with this UUID", op->to->name);
    if (!op->from)
        return NULL;
    if (op->offline ? source->state != DOMAIN_STOPPED : !is_active(source)) {
        return g_strdup_printf("it is no longer %s on %s", op->offline ? "stopped" : "running",
                               op->from->name);
    }
    if (source->busy)
        return g_strdup_printf("libvirt on %s is busy with another job on it", op->from->name);
    return NULL;
}

static Outcome outcome_of_definition(const DomainStatus *source, const DomainStatus *target)
{
    if (target->state == DOMAIN_ABSENT)
        return source->state == DOMAIN_ABSENT ? OUTCOME_ON_NEITHER : OUTCOME_STAYED;
    return is_active(source) ? OUTCOME_ON_BOTH : OUTCOME_ARRIVED;
}

static Outcome outcome_of_migration(const DomainStatus *source, const DomainStatus *target)
{
    if (is_active(source))
        return is_active(target) ? OUTCOME_ON_BOTH : OUTCOME_STAYED;
    if (is_active(target))
        return OUTCOME_ARRIVED;

    /* It has been shut down. If only the target defines it, that happened after it got there. */
    bool shut_down_there = source->state == DOMAIN_ABSENT && target->state == DOMAIN_STOPPED;

    return shut_down_there ? OUTCOME_ARRIVED : OUTCOME_ON_NEITHER;
}

Outcome verdict_after(const Operation *op, const Event *inspected)
{
    const DomainStatus *source = &inspected->source;
    const DomainStatus *target = &inspected->target;

    if (find_unreachable(op, inspected))
        return OUTCOME_UNREACHABLE;
    if (target->busy || (op->from && source->busy))
        return OUTCOME_UNDER_WAY;
    if (!op->from)
        return target->state == DOMAIN_ABSENT ? OUTCOME_STAYED : OUTCOME_ARRIVED;
    return op->offline ? outcome_of_definition(source, target)
                       : outcome_of_migration(source, target);
}

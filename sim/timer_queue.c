#include "sim/timer_queue.h"

typedef struct {
    int64_t at_ms;
    int64_t order;
    AgendaFunc func;
    void *context;
    void *subject;
    GDestroyNotify destroy;
} Item;

static void free_item(void *data)
{
    Item *item = data;

    if (item->destroy)
        item->destroy(item->subject);
    g_free(item);
}

static int compare_items(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    const Item *left = a;
    const Item *right = b;

    if (left->at_ms != right->at_ms)
        return left->at_ms < right->at_ms ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

Agenda *agenda_new(void)
{
    Agenda *agenda = g_new0(Agenda, 1);

    agenda->later = g_sequence_new(NULL);
    return agenda;
}

void agenda_free(Agenda *agenda)
{
    while (agenda_next_ms(agenda) != INT64_MAX) {
        g_queue_clear_full(&agenda->present, free_item);
        agenda_advance(agenda, agenda_next_ms(agenda));
    }
    g_sequence_free(agenda->later);
    g_free(agenda);
}

void agenda_add(Agenda *agenda, int64_t at_ms, AgendaFunc func, void *context, void *subject,
                GDestroyNotify destroy)
{
    Item *item = g_new(Item, 1);

    g_assert(at_ms >= agenda->now_ms && at_ms < INT64_MAX);
    *item = (Item){at_ms, agenda->added++, func, context, subject, destroy};
    if (at_ms == agenda->now_ms)
        g_queue_push_tail(&agenda->present, item);
    else
        g_sequence_insert_sorted(agenda->later, item, compare_items, NULL);
}

int64_t agenda_next_ms(const Agenda *agenda)
{
    if (agenda->present.length > 0)
        return agenda->now_ms;
    if (g_sequence_is_empty(agenda->later))
        return INT64_MAX;
    return ((const Item *)g_sequence_get(g_sequence_get_begin_iter(agenda->later)))->at_ms;
}

void agenda_advance(Agenda *agenda, int64_t to_ms)
{
    g_assert(to_ms >= agenda->now_ms && to_ms <= agenda_next_ms(agenda));
    agenda->now_ms = to_ms;
    while (!g_sequence_is_empty(agenda->later)) {
        GSequenceIter *first = g_sequence_get_begin_iter(agenda->later);
        Item *item = g_sequence_get(first);

        if (item->at_ms > to_ms)
            break;
        g_queue_push_tail(&agenda->present, item);
        g_sequence_remove(first);
    }
}

void agenda_run_due(Agenda *agenda)
{
    for (Item *item; (item = g_queue_pop_head(&agenda->present));) {
        item->func(item->context, item->subject);
        free_item(item);
    }
}

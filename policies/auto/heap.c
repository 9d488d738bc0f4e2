#include "policies/auto/heap.h"

HostHeap host_heap_make(int host_count)
{
    return (HostHeap){.entries = g_new(Ranked, host_count), .places = g_new0(int, host_count)};
}

void host_heap_clear(HostHeap *heap)
{
    g_clear_pointer(&heap->entries, g_free);
    g_clear_pointer(&heap->places, g_free);
}

static bool precedes(Ranked a, Ranked b)
{
    return a.key < b.key || (a.key == b.key && a.index < b.index);
}

static void put(HostHeap *heap, int place, Ranked entry)
{
    heap->entries[place] = entry;
    heap->places[entry.index] = place + 1;
}

void host_heap_set(HostHeap *heap, int host, double key)
{
    Ranked entry = {.key = key, .index = host};
    int place = heap->places[host] ? heap->places[host] - 1 : heap->count++;

    for (; place > 0 && precedes(entry, heap->entries[(place - 1) / 2]); place = (place - 1) / 2)
        put(heap, place, heap->entries[(place - 1) / 2]);
    for (int child; (child = 2 * place + 1) < heap->count; place = child) {
        child +=
            child + 1 < heap->count && precedes(heap->entries[child + 1], heap->entries[child]);
        if (!precedes(heap->entries[child], entry))
            break;
        put(heap, place, heap->entries[child]);
    }
    put(heap, place, entry);
}

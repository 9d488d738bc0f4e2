#include "daemon/store/etcd/history_pages.h"

#include "base/log.h"
#include "base/units.h"
#include "daemon/store/etcd/entry.h"

#include <inttypes.h>

#define FIRST_KEY "history/"
#define BEYOND_KEYS "history0"
#define MAX_PAGE_BYTES MIB /* etcd takes 1.5 MiB in a request */

/* A page waits for this many later ids, so that its operations have ended. */
#define LATER_IDS (REPLICA_MAX_ROWS - 2 * HISTORY_PAGE_IDS)

static char *page_key(int64_t end_id)
{
    return g_strdup_printf(FIRST_KEY "%019" PRId64, end_id);
}

HistoryPage *history_page_next(StateDb *db, int64_t from_id)
{
    HistoryIds ids;
    if (!state_db_history_ids(db, from_id, &ids, NULL) || ids.next == 0)
        return NULL;
    int64_t first_id = ids.next - ids.next % HISTORY_PAGE_IDS;
    HistoryFilter filter = {.before_id = first_id + HISTORY_PAGE_IDS, .limit = HISTORY_PAGE_IDS};
    g_autoptr(GArray) rows = history_array_new();
    if (filter.before_id + LATER_IDS > ids.newest || !state_db_history(db, &filter, rows, NULL))
        return NULL;

    HistoryPage page = {filter.before_id, ids.oldest, write_batch_new()};
    for (unsigned i = 0; i < rows->len; i++) {
        const OperationInfo *row = &g_array_index(rows, OperationInfo, i);
        if (row->id >= first_id && stage_is_final(row->stage))
            write_batch_add_row(page.rows, row);
    }
    return g_memdup2(&page, sizeof page);
}

void history_page_free(HistoryPage *page)
{
    write_batch_free(page->rows);
    g_free(page);
}

/* No decision depends on old history, so a page that cannot be read is only logged. */
static void take_page(const Election *election, Replica *replica, const json_t *pair)
{
    g_autofree char *key = etcd_read_text(pair, "key");
    g_autofree char *text = etcd_read_text(pair, "value");
    g_autoptr(GError) error = NULL;
    g_autoptr(WriteBatch) page = entry_parse(text, (const EntryUpgrade[]){NULL}, &error);
    const char *number = key + strlen(election->config->prefix) + strlen(FIRST_KEY);

    replica->paged_id = MAX(g_ascii_strtoll(number, NULL, 10), replica->paged_id + 1);
    if (!page)
        log_warning("the history before operation %" PRId64 " is damaged in etcd: %s",
                    replica->paged_id, error->message);
    for (unsigned i = 0; page && i < page->history->len; i++)
        write_batch_add_row(replica->unsaved, &g_array_index(page->history, OperationInfo, i));
}

static bool put_page(const Election *election, const HistoryPage *page, GError **error)
{
    Etcd *etcd = election->etcd;
    g_autofree char *key = page_key(page->end_id);
    g_autofree char *first_kept = page_key(page->oldest_id + 1);
    g_autofree char *text = entry_print(page->rows);
    if (strlen(text) > MAX_PAGE_BYTES) {
        log_warning("the history before operation %" PRId64 " is too large for etcd", page->end_id);
        return true;
    }
    g_autoptr(json_t) reply =
        etcd_call(etcd, "kv/txn",
                  json_pack("{s:[o], s:[o, o]}", "compare", election_guard(election), "success",
                            etcd_put(etcd, key, text, strlen(text), 0),
                            etcd_delete(etcd, FIRST_KEY, first_kept)),
                  error);
    return reply && (json_get_flag(reply, "succeeded") ||
                     error_set(error, ERROR_REFUSED, "etcd refused its write"));
}

bool history_pages_exchange(const Election *election, Replica *replica, const HistoryPage *offered,
                            GError **error)
{
    g_autofree char *next = page_key(replica->paged_id + 1);
    json_t *range = etcd_range(election->etcd, next, BEYOND_KEYS);
    json_object_set_new(range, "limit", etcd_number(1));
    g_autoptr(json_t) reply = etcd_call(election->etcd, "kv/range", range, error);
    if (!reply)
        return false;

    const json_t *pair = json_array_get(json_object_get(reply, "kvs"), 0);
    if (pair) {
        take_page(election, replica, pair);
    } else if (offered) {
        if (!put_page(election, offered, error))
            return false;
        replica->paged_id = offered->end_id;
    }
    return true;
}

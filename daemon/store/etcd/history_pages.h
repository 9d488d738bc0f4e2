/*
 * The history that is too old for the journal, which has only the newest REPLICA_MAX_ROWS. The key
 * `history/ID` holds the finished operations among the HISTORY_PAGE_IDS ids below ID. The leader
 * puts each page once, and every daemon fetches each once. A page has the form of a journal entry
 * with no records, and is never upgraded. Calls block, as in etcd.h.
 */
#pragma once

#include "daemon/store/etcd/election.h"
#include "daemon/store/etcd/replica.h"
#include "daemon/store/state_db.h"

#define HISTORY_PAGE_IDS 250

typedef struct {
    int64_t end_id;    /* its rows have lower ids */
    int64_t oldest_id; /* in the leader's state.db. Earlier pages have expired. */
    WriteBatch *rows;
} HistoryPage;

/* For the loop's thread. The next page from `from_id` on that is old enough to put, or NULL. */
HistoryPage *history_page_next(StateDb *db, int64_t from_id);
void history_page_free(HistoryPage *page);

/*
 * Fetches the next page that the replica lacks. If there is none, puts `offered`, which only the
 * leader may give, and deletes the pages that have expired.
 */
bool history_pages_exchange(const Election *election, Replica *replica, const HistoryPage *offered,
                            GError **error);

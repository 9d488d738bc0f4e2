/*
 * A client of etcd's JSON gateway. Keys are given without the configured prefix. Calls block, and
 * one thread at a time may make them.
 */
#pragma once

#include "codec/json.h"
#include "daemon/config/etcd.h"

typedef struct Etcd Etcd;

/* `config` must outlive it. */
Etcd *etcd_new(const StandbyConfig *config);
void etcd_free(Etcd *etcd);

/*
 * Posts `request`, taking ownership, to a method such as "kv/txn". Tries each member in turn. A
 * member that did not answer may still apply the request, so it must be idempotent. Fails as
 * ERROR_NOT_FOUND for an unknown etcd lease, and otherwise as ERROR_FAILED.
 */
json_t *etcd_call(Etcd *etcd, const char *method, json_t *request, GError **error);

typedef enum {
    ETCD_ADMITS,
    ETCD_REFUSES, /* or is down */
    ETCD_HANGS,
} EtcdAdmission;

/* Tries a read at `endpoint` with that client certificate, or with none if it is NULL. */
EtcdAdmission etcd_try_as(const StandbyConfig *config, const char *endpoint, const char *cert,
                          const char *key);

/* These build parts of requests, and return new references. */
json_t *etcd_key(const Etcd *etcd, const char *key);
json_t *etcd_number(int64_t number);
json_t *etcd_range(const Etcd *etcd, const char *first, const char *beyond); /* NULL for one key */

/* These build the operations of a transaction, and return new references. */
json_t *etcd_get(const Etcd *etcd, const char *key);
json_t *etcd_put(const Etcd *etcd, const char *key, const char *bytes, size_t length,
                 int64_t lease_id);
json_t *etcd_delete(const Etcd *etcd, const char *first, const char *beyond);

/* The key-value pair that the transaction's etcd_get() at `index` found, borrowed; or NULL. */
const json_t *etcd_got(const json_t *reply, size_t index);

/* etcd omits members that are zero or empty, so an absent member or NULL object reads as that. */
int64_t etcd_read_number(const json_t *object, const char *member);
char *etcd_read_text(const json_t *object, const char *member);

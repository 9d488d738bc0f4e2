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
 * Posts `request`, which it takes over, to a method such as "kv/txn". It tries each member in turn,
 * and one that gave no answer may yet act on it, so a request must be safe to repeat. Fails as
 * ERROR_NOT_FOUND for an unknown lease, and otherwise as ERROR_FAILED.
 */
json_t *etcd_call(Etcd *etcd, const char *method, json_t *request, GError **error);

typedef enum {
    ETCD_ADMITS,
    ETCD_REFUSES, /* or is down */
    ETCD_HANGS,
} EtcdAdmission;

/* Tries a read at that member as a client with that certificate, or with none. */
EtcdAdmission etcd_try_as(const StandbyConfig *config, const char *endpoint, const char *cert,
                          const char *key);

/* Parts of requests, each a new reference. */
json_t *etcd_key(const Etcd *etcd, const char *key);
json_t *etcd_bytes(const char *bytes, size_t length);
json_t *etcd_number(int64_t number);
json_t *etcd_range(const Etcd *etcd, const char *first, const char *beyond); /* NULL for one key */

/* Operations of a transaction, likewise. */
json_t *etcd_get(const Etcd *etcd, const char *key);
json_t *etcd_put(const Etcd *etcd, const char *key, const char *bytes, size_t length,
                 int64_t lease_id);
json_t *etcd_delete(const Etcd *etcd, const char *first, const char *beyond);

/* The pair found by the etcd_get() at that index of a transaction, borrowed; or NULL. */
const json_t *etcd_got(const json_t *reply, size_t index);

/* etcd leaves out what is zero or empty, so that is what an absent member, or NULL, reads as. */
int64_t etcd_read_number(const json_t *object, const char *member);
char *etcd_read_text(const json_t *object, const char *member);

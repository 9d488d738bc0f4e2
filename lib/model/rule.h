/* Affinity and anti-affinity rules. A Rule is reference counted and immutable once shared. */
#pragma once

#include "model/host.h"

/* Selects the hosts that match one of `names`, and those that have all of `labels`. */
typedef struct {
    GStrv names;  /* names or globs */
    GStrv labels; /* "key=value" */
} HostSelector;

typedef enum {
    RULE_APART,    /* VM anti-affinity */
    RULE_TOGETHER, /* VM affinity */
    RULE_ONLY_ON,  /* host affinity */
    RULE_NEVER_ON, /* host anti-affinity */
} RuleType;

typedef struct {
    char *name;
    RuleType type;
    bool hard;
    bool yield_on_drain; /* a drain may violate it; it is repaired when that becomes possible */
    GStrv vms;           /* names, UUIDs or globs */
    GStrv tags;          /* VMs with any of these are members too */
    HostSelector hosts;  /* only-on and never-on */
    char *across;        /* apart: the label whose values must differ; NULL for the host itself */

    /* These are taken out of what `vms`, `tags` and `hosts` select. */
    GStrv except_vms;
    GStrv except_tags;
    HostSelector except_hosts;
} Rule;

/* Only rules from VM metadata are stored, so this leaves out `vms`, `tags` and the exceptions. */
extern const Field rule_fields[];

/* Programs that plan set LC_CTYPE to this, so that "?" is one character wherever they run. */
#define NAME_LOCALE "C.UTF-8"

/* Whether `pattern` has a "*", "?" or "[", and so may match names other than itself. */
bool name_is_glob(const char *pattern);
bool name_matches(const char *pattern, const char *name);

bool host_selector_matches(const HostSelector *selector, const HostSpec *host);

/* Whether a host is among those that an only-on or never-on rule names. */
bool rule_has_host(const Rule *rule, const HostSpec *host);

Rule *rule_new(const char *name, RuleType type); /* hard */
Rule *rule_copy(const Rule *rule);               /* unshared, so it may be changed */
Rule *rule_ref(Rule *rule);
void rule_unref(Rule *rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rule, rule_unref)

/* An empty array that unrefs its rules. */
GPtrArray *rule_array_new(void);

/* A new array of the same rules; NULL for NULL. */
GPtrArray *rule_array_copy(const GPtrArray *rules);

/* Fails unless a VM's libvirt metadata, and so also a cluster file, can express `rule`. */
bool rule_check_metadata(const Rule *rule, GError **error);

extern const char *const rule_type_names[]; /* in the order of the values, then NULL */
const char *rule_type_name(RuleType type);

/* Placement rules. A Rule is reference counted and never changed once shared. */
#pragma once

#include "model/host.h"
#include "model/vm.h"

/* The hosts that match one of `names`, and those that carry all of `labels`. */
typedef struct {
    GStrv names;  /* names or globs */
    GStrv labels; /* "key=value" */
} HostSelector;

typedef enum {
    RULE_APART,
    RULE_TOGETHER,
    RULE_ONLY_ON,
    RULE_NEVER_ON,
} RuleType;

typedef struct {
    char *name;
    RuleType type;
    bool hard;
    bool yield_on_drain; /* a drain may break it; it is repaired when that becomes possible */
    GStrv vms;           /* names, UUIDs or globs */
    GStrv tags;          /* VMs with any of these are members too */
    HostSelector hosts;  /* only-on and never-on */
    char *across;        /* apart: the label whose values must differ; NULL for the host itself */
} Rule;

bool host_selector_matches(const HostSelector *selector, const HostSpec *host);
void host_selector_clear(HostSelector *selector);

Rule *rule_new(const char *name, RuleType type); /* hard */
Rule *rule_copy(const Rule *rule);               /* unshared, so it may be changed */
Rule *rule_ref(Rule *rule);
void rule_unref(Rule *rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rule, rule_unref)

/* An empty array that unrefs its rules. */
GPtrArray *rule_array_new(void);

bool rule_has_member(const Rule *rule, const VmSpec *vm);

const char *rule_type_name(RuleType type);

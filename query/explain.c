/* Explains the plan's decisions about one VM or host. */
#include "query/query.h"

#include "base/text.h"
#include "planner/explain.h"

/* The VM or the host to explain. Exactly one is set. */
typedef struct {
    int vm;
    int host;
} Subject;

static bool fail_unknown(const Snapshot *snapshot, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (int i = 0; i < snapshot->host_count; i++)
        g_ptr_array_add(names, snapshot->hosts[i].spec->name);
    for (int i = 0; i < snapshot->vm_count; i++)
        g_ptr_array_add(names, snapshot->vms[i].spec->name);
    return text_unknown(error, "VM or host", name, (const char *const *)names->pdata, names->len);
}

static bool find_either(const Snapshot *snapshot, const char *name, Subject *subject,
                        GError **error)
{
    g_autoptr(GError) no_vm = NULL;

    subject->vm = snapshot_find_vm(snapshot, name, &no_vm);
    subject->host = snapshot_find_host(snapshot, name, NULL);

    bool names_a_vm = !no_vm || no_vm->code != ERROR_NOT_FOUND;
    if (names_a_vm && subject->host != NO_HOST)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" is both a VM and a host; say which with --vm or --host", name);
    if (names_a_vm && no_vm)
        return error_set(error, no_vm->code, "%s", no_vm->message);
    return names_a_vm || subject->host != NO_HOST || fail_unknown(snapshot, name, error);
}

static bool find_subject(const Snapshot *snapshot, const json_t *params, Subject *subject,
                         GError **error)
{
    const char *name = json_get_text(params, "name");
    const char *vm = json_get_text(params, "vm");
    const char *host = json_get_text(params, "host");

    if (!!name + !!vm + !!host != 1)
        return error_set(error, ERROR_INVALID, "expected one of name, vm and host");
    if (name)
        return find_either(snapshot, name, subject, error);
    if (vm)
        subject->vm = snapshot_find_vm(snapshot, vm, error);
    else
        subject->host = snapshot_find_host(snapshot, host, error);
    return subject->vm != NO_VM || subject->host != NO_HOST;
}

static json_t *explanation_json(const char *kind, const char *name, const Explanation *explanation)
{
    json_t *candidates = json_array();

    for (guint i = 0; i < explanation->candidates->len; i++) {
        const Candidate *candidate = &g_array_index(explanation->candidates, Candidate, i);

        json_array_append_new(candidates,
                              json_pack("{s:o, s:b, s:o}", "name", json_from_text(candidate->name),
                                        "possible", candidate->possible, "text",
                                        json_from_text(candidate->text)));
    }
    return json_pack(
        "{s:s, s:o, s:o, s:o}", "kind", kind, "name", json_from_text(name), "summary",
        json_from_texts((char **)explanation->summary->pdata, explanation->summary->len),
        "verdicts", candidates);
}

json_t *query_explain(Snapshot *snapshot, const json_t *params, GError **error)
{
    const Policy *policy = what_if_apply(snapshot, params, error);
    Subject subject = {NO_VM, NO_HOST};

    if (!policy || !find_subject(snapshot, params, &subject, error))
        return NULL;

    g_autoptr(Plan) plan = planner_plan(snapshot, policy);
    g_autoptr(Explanation) explanation = subject.vm != NO_VM
                                             ? explain_vm(plan, policy, subject.vm)
                                             : explain_host(plan, policy, subject.host);
    if (subject.vm != NO_VM)
        return explanation_json("vm", snapshot->vms[subject.vm].spec->name, explanation);
    return explanation_json("host", snapshot->hosts[subject.host].spec->name, explanation);
}

/*
 * Each tests/plans/NAME.yaml is planned and compared with NAME.txt; REGENERATE=1 rewrites those. A
 * comment such as "#? explain web1" or "#? move web1 h2" adds the answer to that question.
 */
#include "codec/cluster_file.h"
#include "planner/explain.h"
#include "policies/policies.h"
#include "tests/unit/planner_world.h"
#include "tests/unit/suite.h"

#include <glob.h>
#include <stdio.h>

static void append_plan(GString *text, const Plan *plan)
{
    for (guint n = 0; n < plan->actions->len; n++) {
        const Action *action = &g_array_index(plan->actions, Action, n);

        g_string_append_printf(text, "[%d] %s ", action->batch, action_kinds[action->type].name);
        if (action_kinds[action->type].has_vm)
            g_string_append_printf(text, "%s to ", plan->snapshot->vms[action->vm].spec->name);
        g_string_append_printf(text, "%s (%s): %s\n", plan->snapshot->hosts[action->to].spec->name,
                               cause_names[action->cause], action->reason);
    }
    if (plan->actions->len == 0)
        g_string_append(text, "no actions\n");
    for (guint n = 0; n < plan->unresolved->len; n++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, n);
        g_string_append_printf(text, "unresolved %s %s: %s\n", cause_names[item->kind],
                               item->subject, item->reason);
    }
    for (guint n = 0; n < plan->warnings->len; n++)
        g_string_append_printf(text, "warning: %s\n", (char *)plan->warnings->pdata[n]);
}

static void append_explanation(GString *text, const Plan *plan, const Policy *policy,
                               const char *name)
{
    int host = snapshot_find_host(plan->snapshot, name, NULL);
    g_autoptr(Explanation) explanation =
        host != NO_HOST ? explain_host(plan, policy, host)
                        : explain_vm(plan, policy, snapshot_find_vm(plan->snapshot, name, NULL));

    for (guint n = 0; n < explanation->summary->len; n++)
        g_string_append_printf(text, "%s\n", (char *)explanation->summary->pdata[n]);
    for (guint n = 0; n < explanation->candidates->len; n++) {
        const Candidate *candidate = &g_array_index(explanation->candidates, Candidate, n);
        g_string_append_printf(text, "%s %s: %s\n", candidate->possible ? "+" : "-",
                               candidate->name, candidate->text);
    }
}

static Plan *request(Snapshot *snapshot, const Policy *policy, char **words, GError **error)
{
    if (g_str_equal(words[0], "power-off"))
        return planner_power_off(snapshot, policy, snapshot_find_host(snapshot, words[1], NULL),
                                 error);

    int vm = snapshot_find_vm(snapshot, words[1], NULL);
    if (g_str_equal(words[0], "place"))
        return planner_can_ever_place(snapshot, vm, error)
                   ? planner_place(snapshot, policy, vm, error)
                   : NULL;
    return planner_move(snapshot, policy, vm,
                        words[2] ? snapshot_find_host(snapshot, words[2], NULL) : NO_HOST, error);
}

static void append_answer(GString *text, const Plan *plan, const Policy *policy,
                          const char *question)
{
    g_auto(GStrv) words = g_strsplit(question, " ", -1);
    g_autoptr(GError) error = NULL;

    g_string_append_printf(text, "\n? %s\n", question);
    if (g_str_equal(words[0], "explain")) {
        append_explanation(text, plan, policy, words[1]);
        return;
    }

    g_autoptr(Plan) answer = request(plan->snapshot, policy, words, &error);
    if (answer)
        append_plan(text, answer);
    else
        g_string_append_printf(text, "refused: %s\n", error->message);
}

static char *outcome_of(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = cluster_file_load(path, &error);

    ck_assert_msg(snapshot, "%s", snapshot ? "" : error->message);

    const Policy *policy = policies_find(snapshot->settings->policy, NULL);
    g_autoptr(Plan) plan = planner_plan(snapshot, policy);
    g_autofree char *fault = NULL, *source = NULL;
    g_autoptr(Snapshot) after = world_after(plan, &fault);
    GString *text = g_string_new(NULL);

    ck_assert_msg(after, "%s: %s", path, fault);
    ck_assert(g_file_get_contents(path, &source, NULL, NULL));
    append_plan(text, plan);

    g_auto(GStrv) lines = g_strsplit(source, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "#? "))
            append_answer(text, plan, policy, *line + strlen("#? "));
    return g_string_free(text, false);
}

static bool matches_golden(const char *path)
{
    g_autofree char *golden =
        g_strdup_printf("%.*s.txt", (int)(strlen(path) - strlen(".yaml")), path);
    g_autofree char *outcome = outcome_of(path), *expected = NULL;

    if (g_getenv("REGENERATE"))
        ck_assert(g_file_set_contents(golden, outcome, -1, NULL));
    if (g_file_get_contents(golden, &expected, NULL, NULL) && g_str_equal(outcome, expected))
        return true;
    fprintf(stderr, "%s would now be:\n%s\n", golden, outcome);
    return false;
}

START_TEST(plans_match_their_golden_files)
{
    glob_t found;
    int different = 0;

    ck_assert_int_eq(glob("tests/plans/*.yaml", 0, NULL, &found), 0);
    for (size_t n = 0; n < found.gl_pathc; n++)
        different += !matches_golden(found.gl_pathv[n]);
    globfree(&found);
    ck_assert_int_eq(different, 0);
}

SUITE(planner_golden, plans_match_their_golden_files)

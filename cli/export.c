/* placerctl export: writes recorded load as input for the simulator. */
#include "base/file.h"
#include "base/units.h"
#include "cli/replay.h"
#include "codec/cluster_file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>

typedef struct {
    gboolean can_power;
    gboolean force;
    char *cluster_path;
    char *trace_path;
    char *draft_path; /* the trace is written here first, so a failure leaves no partial trace */
    Recording *recording;
    Replay replay;
} Export;

static void export_clear(Export *export)
{
    g_free(export->cluster_path);
    g_free(export->trace_path);
    g_free(export->draft_path);
    g_clear_pointer(&export->recording, recording_free);
    replay_clear(&export->replay);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Export, export_clear)

static bool cannot_write(const char *path, GError **error)
{
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}

static bool check_free(const Export *export, const char *path, GError **error)
{
    return export->force || !g_file_test(path, G_FILE_TEST_EXISTS) ||
           error_set(error, ERROR_INVALID, "%s exists; give --force to replace it", path);
}

static bool write_draft(Export *export, const Snapshot *present, GError **error)
{
    FILE *trace = fopen(export->draft_path, "we");

    if (!trace)
        return cannot_write(export->trace_path, error);

    bool made = replay_make(&export->replay, export->recording, present, trace, error);
    bool written = !ferror(trace);

    written &= fclose(trace) == 0;
    return made && (written || cannot_write(export->trace_path, error));
}

static bool write_cluster(const Export *export, GError **error)
{
    g_autofree char *yaml = cluster_file_write(export->replay.cluster, SYNTAX_YAML);
    g_autoptr(GString) text = g_string_new(yaml);

    return file_write(export->cluster_path, text, error);
}

static void allow_power(Snapshot *cluster)
{
    cluster->settings->power.enabled = true;
    for (int i = 0; i < cluster->host_count; i++)
        cluster->hosts[i].spec->can_power = true;
}

static bool write_files(const Cli *cli, Export *export, GError **error)
{
    g_autoptr(Snapshot) present = replay_fetch_present(cli, error);

    if (!present)
        return false;
    if (export->can_power)
        allow_power(present);
    if (g_mkdir_with_parents(cli->words[0], 0777) != 0)
        return cannot_write(cli->words[0], error);
    if (write_draft(export, present, error) && write_cluster(export, error) &&
        (g_rename(export->draft_path, export->trace_path) == 0 ||
         cannot_write(export->trace_path, error)))
        return true;
    g_unlink(export->draft_path);
    return false;
}

static bool can_save_energy(const Snapshot *cluster)
{
    bool can_power = false;

    for (int i = 0; i < cluster->host_count; i++)
        can_power |= cluster->hosts[i].spec->can_power;
    return can_power && cluster->settings->power.enabled;
}

static void print_summary(const Export *export)
{
    const Recording *recording = export->recording;
    const Replay *replay = &export->replay;
    g_autofree char *cluster = g_shell_quote(export->cluster_path);
    g_autofree char *trace = g_shell_quote(export->trace_path);

    output_line("Exported %s of load in steps of %s. Hosts: %d. VMs: %d.",
                units_duration(recording->until_ms - recording->since_ms).text,
                units_duration(recording->step_ms).text, replay->cluster->host_count,
                replay->cluster->vm_count);
    if (replay->part_time_vms > 0)
        output_line("VMs that ran for part of it: %d. For the rest they idle, but keep their room.",
                    replay->part_time_vms);
    if (replay->stopped_vms > 0)
        output_line("VMs that are stopped: %d. Their hosts are not powered off.",
                    replay->stopped_vms);
    if (replay->waiting_vms > 0)
        output_line("VMs whose host cannot take them at the start: %d. They wait to be placed.",
                    replay->waiting_vms);
    if (!can_save_energy(replay->cluster))
        output_line("No host may be powered off. To see what that would save, add --can-power.");
    output_line("Next: placerctl simulate --cluster %s --trace %s --policy none,%s", cluster, trace,
                replay->cluster->settings->policy);
}

static void print_json(const Export *export)
{
    const Recording *recording = export->recording;
    const Replay *replay = &export->replay;
    // clang-format off
    g_autoptr(json_t) summary = json_pack(
        "{s:o, s:o, s:o, s:o, s:I, s:i, s:i, s:i, s:i, s:i, s:I}",
        "cluster", json_from_text(export->cluster_path),
        "trace", json_from_text(export->trace_path),
        "since", json_from_time(recording->since_ms),
        "until", json_from_time(recording->until_ms),
        "step_s", (json_int_t)(recording->step_ms / SECOND_MS),
        "hosts", replay->cluster->host_count,
        "vms", replay->cluster->vm_count,
        "part_time_vms", replay->part_time_vms,
        "stopped_vms", replay->stopped_vms,
        "waiting_vms", replay->waiting_vms,
        "rows", (json_int_t)replay->rows);
    // clang-format on

    output_json(summary);
}

static bool run(Cli *cli, GError **error)
{
    g_auto(Export) export = {0};
    char *since = NULL;
    char *until = NULL;
    char *step = NULL;
    const GOptionEntry options[] = {
        {"since", 0, 0, G_OPTION_ARG_STRING, &since,
         "As in 24h, or 2030-01-31; by default " REPLAY_DEFAULT_SINCE, "WHEN"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &until, "Likewise; by default now", "WHEN"},
        {"step", 0, 0, G_OPTION_ARG_STRING, &step,
         "Average over this long; by default the recorded step", "DURATION"},
        {"can-power", 0, 0, G_OPTION_ARG_NONE, &export.can_power,
         "Let the simulator power any host off and on", NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &export.force, "Replace the files if they exist", NULL},
        {0},
    };

    if (!cli_parse(cli, options, 1, 1, error))
        return false;
    export.cluster_path = g_build_filename(cli->words[0], "cluster.yaml", NULL);
    export.trace_path = g_build_filename(cli->words[0], "trace.csv", NULL);
    export.draft_path = g_strconcat(export.trace_path, ".part", NULL);
    if (!check_free(&export, export.cluster_path, error) ||
        !check_free(&export, export.trace_path, error))
        return false;

    json_t *period = json_object();
    json_set_text(period, "since", since ? since : REPLAY_DEFAULT_SINCE);
    json_set_text(period, "until", until);
    json_set_text(period, "step", step);
    export.recording = recording_open(cli, period, error);
    if (!export.recording || !write_files(cli, &export, error))
        return false;
    if (cli->json)
        print_json(&export);
    else
        print_summary(&export);
    return true;
}

const CliCommand export_command = {
    .name = "export",
    .usage = "DIRECTORY [--since WHEN] [--can-power]",
    .summary = "Write the recorded load as input for simulate",
    .details = "Writes cluster.yaml, with the VMs where they were at the start of the period, and\n"
               "trace.csv, with their load. The directory is made if need be.",
    .examples = "placerctl export week --can-power\n"
                "placerctl simulate --cluster week/cluster.yaml --trace week/trace.csv --policy "
                "none,pf",
    .run = run,
};

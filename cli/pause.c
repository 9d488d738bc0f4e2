/* placerctl pause and resume: stop and allow new operations. */
#include "cli/request.h"

static bool run_pause(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, CLI_ANY, error))
        return false;
    if (cli->reason && cli->word_count > 0)
        return cli_misuse(cli, error, "the reason is given twice");

    g_autofree char *reason = cli->word_count > 0 ? g_strjoinv(" ", cli->words) : NULL;
    return cli_request_send(
        cli, "/v1/pause", json_pack("{s:o}", "reason", json_from_text(reason)), error,
        "Paused. Moves under way will finish; nothing new is begun until placerctl "
        "resume.");
}

static bool run_resume(Cli *cli, GError **error)
{
    gboolean accept_silence = false;
    const GOptionEntry options[] = {
        {"accept-silence", 0, 0, G_OPTION_ARG_NONE, &accept_silence,
         "The hosts that are silent now are really down", NULL},
        {0},
    };

    return cli_parse(cli, options, 0, 0, error) &&
           cli_request_send(cli, "/v1/resume", json_pack("{s:b}", "accept_silence", accept_silence),
                            error, "Resumed%s.",
                            accept_silence ? ", and no longer waiting for the silent hosts" : "");
}

const CliCommand pause_command = {
    .name = "pause",
    .usage = "[REASON]",
    .summary = "Start no new operation until resume",
    .details = "Moves under way finish; cancel stops one. A pause lasts through a restart.\n"
               "status shows the reason.",
    .examples = "placerctl pause \"storage upgrade\"",
    .is_order = true,
    .run = run_pause,
};

const CliCommand resume_command = {
    .name = "resume",
    .usage = "[--accept-silence]",
    .summary = "End a pause",
    .details =
        "--accept-silence also lifts the hold after many hosts fell silent together, and lets\n"
        "VMs start that wait for a silent host. Use it only when you know that those hosts\n"
        "are down: a guest that still runs on one could be started a second time.",
    .examples = "placerctl resume\n"
                "placerctl resume --accept-silence",
    .is_order = true,
    .run = run_resume,
};

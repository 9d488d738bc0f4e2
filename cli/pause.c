/* pause and resume. */
#include "cli/order.h"

static bool run_pause(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, CLI_ANY, error))
        return false;

    g_autofree char *reason = cli->word_count > 0 ? g_strjoinv(" ", cli->words) : NULL;
    return order_send(cli, "/v1/pause", json_pack("{s:o}", "reason", json_from_text(reason)), error,
                      "Paused. Moves under way will finish; nothing new is begun until placerctl "
                      "resume.");
}

static bool run_resume(Cli *cli, GError **error)
{
    return cli_parse(cli, NULL, 0, 0, error) &&
           order_send(cli, "/v1/resume", NULL, error, "Resumed.");
}

const CliCommand pause_command = {
    .name = "pause",
    .usage = "[REASON]",
    .summary = "Begin nothing new until resume",
    .details = "Moves under way finish; cancel stops one. A pause lasts through a restart.\n"
               "status shows the reason.",
    .examples = "placerctl pause \"storage upgrade\"",
    .run = run_pause,
};

const CliCommand resume_command = {
    .name = "resume",
    .usage = "",
    .summary = "End a pause",
    .details = "If placerd is on hold because many hosts fell silent together, this also tells it\n"
               "that they are really gone.",
    .examples = "placerctl resume",
    .run = run_resume,
};

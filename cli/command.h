/*
 * What a placerctl command is, and what it is given. A command is a file that defines one
 * CliCommand, which is declared and listed in commands.c. Everything runs on the main thread.
 */
#pragma once

#include "base/error.h"
#include "cli/output.h"

#define CLI_ANY G_MAXINT

typedef struct CliCommand CliCommand;

typedef struct {
    const CliCommand *command;
    GStrv arguments; /* the command line, less the command's name */
    char *socket;
    gboolean json;
    GStrv words; /* what cli_parse() left that is no option; never NULL after it */
    int word_count;
    GPtrArray *values; /* owns the strings that cli_parse() stored in the options */
    GPtrArray *lists;  /* owns the lists of strings, likewise */
} Cli;

struct CliCommand {
    const char *name;
    const char *usage;    /* what follows the name, one form a line: "HOST... [--wait]" */
    const char *summary;  /* one line, for the list of commands */
    const char *details;  /* paragraphs for --help, or NULL */
    const char *examples; /* one a line */

    /* Starts with cli_parse(). The error is printed, and its code settles the exit status. */
    bool (*run)(Cli *cli, GError **error);
};

/*
 * Reads the global options and `options`, which may be NULL, and requires that many other words.
 * Strings are the bytes that were typed, whatever the locale, and are the caller's to free. For
 * --help it prints the help and exits.
 */
bool cli_parse(Cli *cli, const GOptionEntry *options, int min_words, int max_words, GError **error);

/* Sets ERROR_INVALID, pointing at the command's help. Returns false. */
bool cli_misuse(const Cli *cli, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The index of `word` in the NULL-terminated `choices`, or -1 and an error with the nearest. */
int cli_choose(const char *what, const char *word, const char *const *choices, GError **error);

/* Reads an id or a count, which is at least 1. Fails as ERROR_INVALID. */
bool cli_read_number(const char *what, const char *word, int64_t *number, GError **error);

/* Sets a parameter from an option's value, unless that is NULL. Fails likewise. */
bool cli_set_number(json_t *params, const char *key, const char *word, GError **error);

/* Parses an option's value as a duration, unless it is NULL. Fails as ERROR_INVALID. */
bool cli_read_duration(const char *option, const char *word, int64_t *ms, GError **error);

/* Prints and flushes one line of progress. With --json it prints nothing. */
void cli_progress(const Cli *cli, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints `answer` as JSON or with `print`. Returns false, and prints nothing, if it is NULL. */
bool cli_print(const Cli *cli, const json_t *answer, void (*print)(const json_t *answer));

void cli_clear(Cli *cli);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cli, cli_clear)

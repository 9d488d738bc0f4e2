/*
 * The interface of a placerctl command, and the parsing of its options. Each command is a
 * CliCommand in its own file, listed in main.c. Everything runs on the main thread.
 */
#pragma once

#include "base/error.h"
#include "cli/output.h"

#define CLI_ANY G_MAXINT

typedef struct CliCommand CliCommand;

typedef struct {
    const CliCommand *command;
    GStrv arguments; /* the command line, without the command's name */
    char *socket;
    gboolean json;
    char *reason; /* of an order, or NULL */
    GStrv words;  /* the arguments that are not options; never NULL after cli_parse() */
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
    bool is_order;        /* It takes --reason, which client_order() sends. */

    /* Must call cli_parse() first. main() prints the error, whose code sets the exit status. */
    bool (*run)(Cli *cli, GError **error);
};

/*
 * Parses the global options and `options`, which may be NULL, and checks the number of other
 * arguments. String values are the bytes that were typed, whatever the locale, and belong to `cli`.
 * For --help it prints the help and exits.
 */
bool cli_parse(Cli *cli, const GOptionEntry *options, int min_words, int max_words, GError **error);

/* Sets ERROR_INVALID, pointing at the command's help. Returns false. */
bool cli_misuse(const Cli *cli, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The index of `word` in the NULL-terminated `choices`, or -1 and an error with a suggestion. */
int cli_choose(const char *what, const char *word, const char *const *choices, GError **error);

/* Reads an id or a count, which is at least 1. Fails as ERROR_INVALID. */
bool cli_read_number(const char *what, const char *word, int64_t *number, GError **error);

/* Sets a parameter to an option's number, unless `word` is NULL. Fails as ERROR_INVALID. */
bool cli_set_number(json_t *params, const char *key, const char *word, GError **error);

/* Parses an option's value as a duration, unless it is NULL. Fails as ERROR_INVALID. */
bool cli_read_duration(const char *option, const char *word, int64_t *ms, GError **error);

/* Prints and flushes one line of progress. With --json it prints nothing. */
void cli_progress(const Cli *cli, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints `answer` as JSON or with `print`. Returns false, and prints nothing, if it is NULL. */
bool cli_print(const Cli *cli, const json_t *answer, void (*print)(const json_t *answer));

void cli_clear(Cli *cli);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cli, cli_clear)

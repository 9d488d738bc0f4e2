/*
 * Remembers which proposals the operator was last shown, so that --all means those and no others.
 * Each user, terminal and socket has a list of its own, in the user's runtime folder.
 */
#pragma once

#include "cli/command.h"

/* Replaces the list with these proposed operations. A failure is only noted. */
void listed_save(const Cli *cli, const json_t *proposals);

/* Returns the list, which is empty if there is none, and forgets it. */
json_t *listed_take(const Cli *cli);

/* Whether the list has that operation. Ids begin again if the daemon loses its state. */
bool listed_has(const json_t *listed, const json_t *operation);

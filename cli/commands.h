/* The table of placerctl's commands. */
#pragma once

#include "cli/command.h"

/* NULL and ERROR_NOT_FOUND, with the nearest name, if there is no such command. */
const CliCommand *commands_find(const char *name, GError **error);

/* Prints every command with its summary, under headings. */
void commands_print(void);

extern const CliCommand approve_command;
extern const CliCommand cancel_command;
extern const CliCommand cert_command;
extern const CliCommand doctor_command;
extern const CliCommand drain_command;
extern const CliCommand explain_command;
extern const CliCommand export_command;
extern const CliCommand history_command;
extern const CliCommand init_command;
extern const CliCommand migrate_command;
extern const CliCommand names_command;
extern const CliCommand pause_command;
extern const CliCommand place_command;
extern const CliCommand plan_command;
extern const CliCommand power_command;
extern const CliCommand proposals_command;
extern const CliCommand queue_command;
extern const CliCommand reject_command;
extern const CliCommand resume_command;
extern const CliCommand simulate_command;
extern const CliCommand snapshot_command;
extern const CliCommand status_command;
extern const CliCommand submit_command;
extern const CliCommand tag_command;
extern const CliCommand undrain_command;
extern const CliCommand vms_command;

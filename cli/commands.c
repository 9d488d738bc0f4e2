#include "cli/commands.h"

#include "base/text.h"
#include "cli/output.h"

typedef struct {
    const char *heading;
    const CliCommand *commands[12]; /* ends at the first NULL */
} Group;

static const Group groups[] = {
    {"Look:",
     {&status_command, &vms_command, &plan_command, &explain_command, &history_command,
      &snapshot_command, &names_command, NULL}},

    {"Act:",
     {&drain_command, &undrain_command, &migrate_command, &cancel_command, &proposals_command,
      &approve_command, &reject_command, &pause_command, &resume_command, &power_command, NULL}},

    {"Start new VMs:", {&submit_command, &queue_command, &place_command, NULL}},

    {"Try out:", {&export_command, &simulate_command, NULL}},

    {"Set up:", {&init_command, &doctor_command, &cert_command, &tag_command, NULL}},
};

const CliCommand *commands_find(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        for (const CliCommand *const *command = groups[i].commands; *command; command++) {
            if (g_str_equal((*command)->name, name))
                return *command;
            g_ptr_array_add(names, (char *)(*command)->name);
        }
    }
    text_unknown(error, "command", name, (const char *const *)names->pdata, names->len);
    return NULL;
}

void commands_print(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_autoptr(Table) table = table_new("", "", NULL);

        for (const CliCommand *const *command = groups[i].commands; *command; command++) {
            table_cell(table, "%-10s", (*command)->name);
            table_cell(table, "%s", (*command)->summary);
        }
        output_section(groups[i].heading, table);
    }
}

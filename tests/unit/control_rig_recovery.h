/*
 * The part of the rig that recovery needs: fence devices, boot stamps and the hook. Each entry of
 * the world is one host's definition of a VM, and the rig fails a test that starts a second copy.
 * A VM with the tag "tpm" cannot start on another host.
 */
#pragma once

#include "base/strings.h"
#include "control/interface/recovery_status.h"
#include "tests/unit/control_rig.h"

enum {
    H1,
    H2,
    H3,
    H4
};

/*
 * Four hosts with two untested fence devices each, which have reported for a minute. h1 runs `a`
 * and has `idle` stopped. `a` prefers h2, and then h3. h2, h3 and h4 run `b`, `c` and `d`.
 */
Rig *rig_new_untested(Mode mode, RecoveryMode recovery);

/* The same in active mode, once every guest is protected; the trace is empty. */
Rig *rig_new_protected(RecoveryMode recovery);

/* Runs in steps, in which every migration and start succeeds at once. */
void rig_settle(Rig *rig, int64_t ms);

void rig_kill(Rig *rig, int host);   /* it loses its power */
void rig_freeze(Rig *rig, int host); /* it answers nobody, but its VMs run on */
void rig_reboot(Rig *rig, int host); /* and autostart starts what the hook lets it */

/* Asks for a host to be recovered, and runs until the first start has been sent. */
void rig_recover_until_start(Rig *rig, const char *host);

Vm *rig_copy(Rig *rig, const char *name, int host); /* on it or on its way there; or NULL */
Vm *rig_add_copy(Rig *rig, const char *name, int host, VmState state);
VmSpec *rig_edit(Vm *vm); /* gives it a new spec, which may be changed until the next report */
HostConfig *rig_host_config(Rig *rig, int host);

#define RECOVER(...) ((Event){.type = EVENT_RECOVER, .request = {.host = __VA_ARGS__}})
#define FENCE_TEST(...) ((Event){.type = EVENT_FENCE_TEST, .request = {.host = __VA_ARGS__}})

/* Each returns a new text for assert_text(). */
char *rig_take_steps(Rig *rig);               /* the trace without its times, joined by ", " */
char *rig_copies(Rig *rig, const char *name); /* such as "h1 stopped, h2 running" */
char *rig_alarms(Rig *rig);                   /* one to a line */
char *rig_verdict(Rig *rig, const char *name, const char *host); /* "protected", or state: reason */

#define assert_text(rig, call, check)                                                              \
    do {                                                                                           \
        g_autofree char *text = call;                                                              \
        ck_assert_msg(check, "got \"%s\"; log:\n%.2500s", text, (rig)->log->str);                  \
    } while (0)

#define assert_steps(rig, all) assert_text(rig, rig_take_steps(rig), g_str_equal(text, all))
#define assert_copies(rig, vm, all) assert_text(rig, rig_copies(rig, vm), g_str_equal(text, all))
#define assert_alarm(rig, part) assert_text(rig, rig_alarms(rig), strstr(text, part))
#define assert_no_alarm(rig) assert_text(rig, rig_alarms(rig), !*text)
#define assert_verdict(rig, vm, host, part)                                                        \
    assert_text(rig, rig_verdict(rig, vm, host), strstr(text, part))

/* For control_rig.c. */
void rig_answer_recovery(Rig *rig, const Command *command);
void rig_begin_restart(Rig *rig, const Command *command);

/*
 * The interface of a power driver, and the state of one call to it: the deadline, cancellation and
 * password. Only PowerCancel and BmcSurvey are for use outside this folder. A call stays on its own
 * thread.
 */
#pragma once

#include "control/interface/event.h"
#include "daemon/power/config.h"
#include "daemon/runtime/lease.h"

/* Cancels every present and future call that is given it. Any thread may trigger it. */
typedef struct PowerCancel PowerCancel;

PowerCancel *power_cancel_new(void);
void power_cancel_trigger(PowerCancel *cancel);
void power_cancel_free(PowerCancel *cancel); /* once no call is using it */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PowerCancel, power_cancel_free)

/* What a driver can tell of its last failure. */
typedef enum {
    BMC_FAULT_LASTING,   /* another try would fail too */
    BMC_FAULT_UNTRUSTED, /* the same, because of the BMC's certificate */
    BMC_FAULT_UNCLEAR, /* it may pass, as a lost connection does; only a power-on is tried again */
    BMC_FAULT_BUSY,    /* the BMC asks for another try */
} BmcFault;

typedef struct {
    const PowerConfig *config;
    const char *uri;
    int cancel_fd;       /* readable once cancelled; -1 if it cannot be */
    int64_t deadline_ms; /* by lease_clock_ms(), which also runs while this machine is suspended */
    char *password;      /* NULL if none is configured */
    char *last_failure;  /* of the previous try, or NULL */
    char *pinned_key;    /* https.c's: the key of the pinned certificate, once that has been seen */

    /* A driver sets these when it fails. */
    BmcFault fault;
    int64_t retry_after_ms; /* how long the BMC asked to be left alone, or 0 */
} PowerCall;

/* What `doctor` learns of a BMC. */
typedef struct {
    char *fingerprint; /* of the certificate that it presents, or NULL */
    bool untrusted;    /* that certificate was refused */
    bool lacks_shutdown;
} BmcSurvey;

/* Each function makes one try. power.c repeats it. */
typedef struct {
    bool (*off)(PowerCall *call, GError **error);
    bool (*cut)(PowerCall *call, GError **error); /* NULL unless it can be a fence device */
    bool (*on)(PowerCall *call, GError **error);
    bool (*read)(PowerCall *call, PowerReading *reading, GError **error);
    bool (*read_uuid)(PowerCall *call, char **uuid, GError **error);    /* NULL without a BMC */
    bool (*survey)(PowerCall *call, BmcSurvey *survey, GError **error); /* NULL if `read` will do */
} PowerDriver;

/* Starts the clock and reads the password. Clear the call whether or not this succeeds. */
bool power_call_begin(PowerCall *call, const PowerConfig *config, const char *uri,
                      const PowerCancel *cancel, GError **error);
void power_call_clear(PowerCall *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PowerCall, power_call_clear)

int power_call_left_ms(const PowerCall *call);

/* Fails once the call is cancelled or has timed out. `who` names the peer, for the message. */
bool power_call_check(const PowerCall *call, const char *who, GError **error);

/* Sleeps until `fd` (or -1) is readable, `ms` have passed, or power_call_check would fail. */
void power_call_wait(const PowerCall *call, int fd, int64_t ms);

/*
 * After a failure that is at least as hopeful as `least`, waits for the next try and clears
 * `error`. False if the fault is another, or too little time is left.
 */
bool power_call_retry(PowerCall *call, BmcFault least, GError **error);

/* Makes a BMC's or a program's output fit for a message: one short line, without the password. */
char *power_call_quote(const PowerCall *call, const char *text);

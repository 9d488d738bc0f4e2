/* Virtual time, and what is to happen in it. Things set for one instant keep the order they were
 * set in. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef void (*AgendaFunc)(void *context, void *subject);

typedef struct {
    int64_t now_ms; /* only agenda_advance() changes it */
    int64_t added;
    GSequence *later;
    GQueue present; /* what was set for the very instant it was set in, as most things are */
} Agenda;

Agenda *agenda_new(void);
void agenda_free(Agenda *agenda);

/* `destroy`, unless NULL, frees `subject` once it has happened or never will. */
void agenda_add(Agenda *agenda, int64_t at_ms, AgendaFunc func, void *context, void *subject,
                GDestroyNotify destroy);

/* When the next thing happens; INT64_MAX if nothing will. */
int64_t agenda_next_ms(const Agenda *agenda);

/* Moves the clock, but never past agenda_next_ms(). */
void agenda_advance(Agenda *agenda, int64_t to_ms);

/* Lets all that is due happen, and all that this brings about at once. */
void agenda_run_due(Agenda *agenda);

/*
 * Turns one host's samples into Reports: validates them, fills in the facts that were sent earlier,
 * and turns counters into rates. A decoder outlives connections, so a reconnection loses no rate,
 * and an unchanged spec keeps its pointer. It does no I/O, and belongs to one thread.
 */
#pragma once

#include "model/report.h"
#include "net/wire.h"

typedef struct ReportDecoder ReportDecoder;

ReportDecoder *report_decoder_new(void);
void report_decoder_free(ReportDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportDecoder, report_decoder_free)

/* `sample` comes from wire_unpack(). A failure is ERROR_INVALID, and changes nothing. */
Report *report_decoder_feed(ReportDecoder *decoder, const Wire__Sample *sample, int64_t interval_ms,
                            int64_t now_ms, GError **error);

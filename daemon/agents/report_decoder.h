/*
 * Turns one host's samples into Reports: checks them, fills in the facts that were sent earlier,
 * and makes rates of counters. It outlives connections, so that a reconnection costs neither a rate
 * nor the identity of an unchanged spec. It does no I/O, and belongs to one thread.
 */
#pragma once

#include "model/report.h"
#include "net/wire.h"

typedef struct ReportDecoder ReportDecoder;

ReportDecoder *report_decoder_new(void);
void report_decoder_free(ReportDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportDecoder, report_decoder_free)

/* `sample` comes from wire_unpack(). ERROR_INVALID leaves the decoder as it was. */
Report *report_decoder_feed(ReportDecoder *decoder, const Wire__Sample *sample, int64_t interval_ms,
                            int64_t now_ms, GError **error);

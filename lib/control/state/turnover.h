/* Estimates for each template how fast VMs arrive and leave. Recent events weigh most. */
#pragma once

#include "model/snapshot.h"

typedef struct TurnoverMeter TurnoverMeter;

TurnoverMeter *turnover_meter_new(int64_t now_ms);
void turnover_meter_free(TurnoverMeter *meter);

/* `template_name` is NULL for VMs that have none. */
void turnover_meter_arrive(TurnoverMeter *meter, const char *template_name);
void turnover_meter_depart(TurnoverMeter *meter, const char *template_name);

/* Count each running VM, and then end the count. Events that are `memory_ms` old weigh 1/e. */
void turnover_meter_count(TurnoverMeter *meter, const char *template_name);
void turnover_meter_end_count(TurnoverMeter *meter, int64_t now_ms, int64_t memory_ms);

/* Appends a Turnover for each template that has had an arrival or a departure. */
void turnover_meter_read(const TurnoverMeter *meter, GArray *turnover);

/* Estimates, for each template, how fast VMs arrive and how long they stay. The recent counts most.
 */
#pragma once

#include "model/snapshot.h"

typedef struct TurnoverMeter TurnoverMeter;

TurnoverMeter *turnover_meter_new(int64_t now_ms);
void turnover_meter_free(TurnoverMeter *meter);

/* `template_name` is NULL for VMs that have none. */
void turnover_meter_arrive(TurnoverMeter *meter, const char *template_name);
void turnover_meter_depart(TurnoverMeter *meter, const char *template_name);

/* A census: count each running VM, then close it. What is `memory_ms` old weighs 1/e. */
void turnover_meter_count(TurnoverMeter *meter, const char *template_name);
void turnover_meter_end_count(TurnoverMeter *meter, int64_t now_ms, int64_t memory_ms);

/* Appends a Turnover for each template that has had an arrival or a departure. */
void turnover_meter_read(const TurnoverMeter *meter, GArray *turnover);

/* Local regression, as Beloglazov and Buyya use it to predict overload. */
#pragma once

#include "model/vm.h"

#define TREND_SAMPLES 10

/*
 * The fitted line's next value is a fixed weighted sum of the samples. So a host's forecast is the
 * sum of its VMs', and a move needs no new fit.
 */
typedef struct {
    double factors[TREND_SAMPLES]; /* oldest first */
} Trend;

Trend trend_make(void);

/* Predicts the VM's next CPU sample, possibly negative. With too few, returns its window mean. */
double trend_forecast(const Trend *trend, const Vm *vm);

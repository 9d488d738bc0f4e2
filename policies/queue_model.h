/*
 * Models the cluster as an M/M/n queue, after Shen, Guo and Zhang: each place for a VM on a host
 * that is on is a server. Pure; `placerctl queue` shows these figures under any policy.
 */
#pragma once

#include "planner/ledger/ledger.h"

typedef struct {
    double intensity;    /* rho */
    double wait_chance;  /* Erlang's C */
    double mean_waiting; /* N_w; INFINITY with no steady state */
    double mean_wait_s;  /* T_w; INFINITY with no steady state */
} QueueFigures;

QueueFigures queue_figures(int64_t servers, double arrivals_per_s, double services_per_s);

/* The model's inputs. The templates are borrowed from the ledger's settings. */
typedef struct {
    const Template *smallest;
    const Template *largest;
    double arrivals_per_s; /* lambda, of all templates */
    double services_per_s; /* mu: one over the mean life of an arrival; 0 if none arrive */
    int64_t places;        /* for the smallest template, plus those for the largest */
    int running;
    int waiting; /* N_d */
} QueueModel;

QueueModel queue_model_make(const Ledger *ledger);

/* Updates the counts of places and VMs from the ledger. */
void queue_model_recount(QueueModel *model, const Ledger *ledger);

/* Returns the model as it would be with a host powered on, or off. */
QueueModel queue_model_with_power(const QueueModel *model, const Ledger *ledger, int host, bool on);

/* Returns n: the mean of the places for the smallest and the largest template. */
static inline int64_t queue_model_servers(const QueueModel *model)
{
    return model->places / 2;
}

QueueFigures queue_model_figures(const QueueModel *model);

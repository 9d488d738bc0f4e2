/* History keeps an operation's enums by name, so that their order is free to change. */
#pragma once

#include "control/interface/operation_info.h"

/* The names of one enum, by value. */
typedef struct {
    const char *of[STAGE_COUNT];
    int count;
} Names;

typedef struct {
    Names types, causes, stages;
} Vocabulary;

Vocabulary vocabulary_get(void);

/* Sets those three members of `operation`. False if a name is NULL or unknown. */
bool vocabulary_read(const Vocabulary *words, const char *type, const char *cause,
                     const char *stage, OperationInfo *operation);

#include "daemon/store/vocabulary.h"

Vocabulary vocabulary_get(void)
{
    G_STATIC_ASSERT((int)CAUSE_OPERATOR < (int)STAGE_COUNT);
    Vocabulary words = {0};
    for (ActionType type = 0; type <= ACTION_POWER_OFF; type++)
        words.types.of[words.types.count++] = action_kinds[type].name;
    for (Cause cause = 0; cause <= CAUSE_OPERATOR; cause++)
        words.causes.of[words.causes.count++] = cause_names[cause];
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        words.stages.of[words.stages.count++] = stage_names[stage];
    return words;
}

static int value_of(const Names *names, const char *name)
{
    for (int value = 0; value < names->count; value++) {
        if (g_strcmp0(names->of[value], name) == 0)
            return value;
    }
    return -1;
}

bool vocabulary_read(const Vocabulary *words, const char *type, const char *cause,
                     const char *stage, OperationInfo *operation)
{
    int values[] = {value_of(&words->types, type), value_of(&words->causes, cause),
                    value_of(&words->stages, stage)};
    if (values[0] < 0 || values[1] < 0 || values[2] < 0)
        return false;
    operation->type = values[0];
    operation->cause = values[1];
    operation->stage = values[2];
    return true;
}

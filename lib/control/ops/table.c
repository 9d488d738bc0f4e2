#include "control/ops/table.h"

/* Each is defined in the file of its name. */
extern const OperationDriver migrate_driver, start_driver, power_on_driver, power_off_driver,
    fence_driver, fence_test_driver;

const OperationDriver *const operation_drivers[ACTION_COUNT] = {
    [ACTION_MIGRATE] = &migrate_driver,   [ACTION_START] = &start_driver,
    [ACTION_POWER_ON] = &power_on_driver, [ACTION_POWER_OFF] = &power_off_driver,
    [ACTION_FENCE] = &fence_driver,       [ACTION_FENCE_TEST] = &fence_test_driver,
};

/* Include query.h instead. */
#include "query/query.h"

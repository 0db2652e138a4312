/* A suite defines `suite_tests`, ended by CU_TEST_INFO_NULL, and gets its main() from suite.c. */
#ifndef TEST_UNIT_SUITE_H
#define TEST_UNIT_SUITE_H

#include "test/unit/random.h"

#include <CUnit/CUnit.h>

#define TEST(function)      \
    {                       \
#function, function \
    }

extern CU_TestInfo suite_tests[];

#endif

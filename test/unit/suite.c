#include "test/unit/suite.h"

#include <CUnit/Basic.h>
#include <errno.h>
#include <stdlib.h>

int main(void)
{
    CU_SuiteInfo suites[] = {{.pName = program_invocation_short_name, .pTests = suite_tests},
                             CU_SUITE_INFO_NULL};
    if (CU_initialize_registry() != CUE_SUCCESS || CU_register_suites(suites) != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    const int status =
        CU_get_number_of_failures() == 0 && CU_get_number_of_asserts() > 0 ? 0 : EXIT_FAILURE;
    CU_cleanup_registry();
    return status;
}

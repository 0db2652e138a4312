#include "h5tools/base/writers.h"
#include "test/unit/suite.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_writer_is_seen_until_it_closes_the_file(void)
{
    char path[] = P_tmpdir "/h5prof-test-XXXXXX";
    const int writer = mkstemp(path);
    CU_ASSERT(path_has_writer(path, false));
    close(writer);
    CU_ASSERT(!path_has_writer(path, false));
    unlink(path);
}

/* Opening a file for writing signals whoever holds a lease on it, and SIGIO would kill us. */
static void a_writer_that_arrives_during_the_question_does_no_harm(void)
{
    char path[] = P_tmpdir "/h5prof-test-XXXXXX";
    close(mkstemp(path));
    const int reader = open(path, O_RDONLY);
    const pid_t child = fork();
    CU_ASSERT_FATAL(child >= 0);
    if (child == 0) {
        for (unsigned i = 0; i < 20000; i++)
            if (close(open(path, O_WRONLY)) != 0)
                _exit(EXIT_FAILURE);
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    while (waitpid(child, &status, WNOHANG) == 0)
        file_has_writer(reader);
    CU_ASSERT_EQUAL(status, 0);
    CU_ASSERT(!file_has_writer(reader));
    close(reader);
    unlink(path);
}

CU_TestInfo suite_tests[] = {
    TEST(a_writer_is_seen_until_it_closes_the_file),
    TEST(a_writer_that_arrives_during_the_question_does_no_harm),
    CU_TEST_INFO_NULL,
};

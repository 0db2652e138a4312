/* The binding's calls that read no file. */
#include "python/native/binding.h"

#include "h5tools/analysis/record_fields.h"
#include "h5tools/slurm/fields.h"

#include <stdlib.h>

int h5prof_py_tolerance(enum h5prof_mode mode, double tolerance, unsigned values[PROF_USER_VALUES])
{
    return prof_write_request((struct prof_request){mode, tolerance}, values);
}

const char *h5prof_py_unit(const char *series, const char *field, double largest)
{
    const struct field_meaning meaning = field_meaning(series, field);
    return field_unit(&meaning, largest);
}

const char *h5prof_py_record_field(int index, const char **type)
{
    static const char *const types[] = {
        [RECORD_INTEGER] = "integer", [RECORD_REAL] = "real", [RECORD_TIME] = "time",
        [RECORD_TRUTH] = "truth",     [RECORD_TEXT] = "text", [RECORD_NESTED] = "nested"};
    if (index >= RECORD_FIELD_COUNT)
        return NULL;
    *type = types[record_fields[index].type];
    return record_fields[index].name;
}

void h5prof_py_free(void *memory)
{
    free(memory);
}

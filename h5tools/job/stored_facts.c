#include "h5tools/job/stored_facts.h"

#include "h5tools/job/layout.h"

#include <stdlib.h>

void stored_facts_read(hid_t job_file, struct job_facts *facts)
{
    *facts = (struct job_facts){0};
    for (const struct fact *fact = known_facts; fact->attribute; fact++) {
        struct error ignored;
        char *text = NULL;
        int64_t number = -1;
        if (fact->text_size && attribute_read_text(job_file, fact->attribute, &text, &ignored) &&
            text)
            fact_set_text(facts, fact, text);
        else if (!fact->text_size &&
                 attribute_read_integer(job_file, fact->attribute, &number, &ignored) &&
                 number >= 0)
            fact_set_number(facts, fact, number);
        free(text);
    }
}

char *stored_cluster_read(hid_t job_file)
{
    struct error ignored;
    char *name = NULL;
    return attribute_read_text(job_file, CLUSTER_ATTRIBUTE, &name, &ignored) ? name : NULL;
}

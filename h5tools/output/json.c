#include "h5tools/output/json.h"

#include "h5tools/base/utf8.h"

#include <math.h>
#include <string.h>

static void discard(json_t **value)
{
    json_decref(*value);
    *value = NULL;
}

void json_put(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) != 0)
        discard(object);
}

void json_push(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0)
        discard(array);
}

json_t *json_from_text(const char *text)
{
    json_t *string = json_string(text);
    char *const mended = string ? NULL : strdup(text);
    if (mended) {
        utf8_mend(mended);
        string = json_string(mended);
        free(mended);
    }
    return string;
}

json_t *json_from_number(double value)
{
    if (!isfinite(value))
        return json_null();
    return fabs(value) < 0x1p63 && value == trunc(value) ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

static json_t *json_from_finding(const struct finding *finding)
{
    json_t *tasks = json_array(), *numbers = json_object();
    for (size_t i = 0; i < finding->tasks.count; i++)
        json_push(&tasks, json_integer(finding->tasks.items[i]));
    for (size_t i = 0; i < MOST_NUMBERS && *finding->numbers[i].name; i++)
        json_put(&numbers, finding->numbers[i].name,
                 json_from_number(round(finding->numbers[i].value * 1e4) / 1e4));
    return json_pack("{s:s, s:o, s:s, s:o, s:o, s:o}", "name", flag_name(finding->flag), "evidence",
                     json_from_text(finding->evidence), "advice", flag_advice(finding->flag),
                     "step", finding->step ? json_from_text(finding->step) : json_null(), "tasks",
                     tasks, "numbers", numbers);
}

json_t *json_from_findings(const struct findings *findings)
{
    json_t *array = json_array();
    for (size_t i = 0; i < findings->count; i++)
        json_push(&array, json_from_finding(&findings->items[i]));
    return array;
}

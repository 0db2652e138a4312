/* What the page's scripts draw, as JSON. Times are seconds since their job's start. */
#ifndef H5TOOLS_REPORT_CHART_DATA_H
#define H5TOOLS_REPORT_CHART_DATA_H

#include "h5tools/report/report.h"

json_t *json_from_reports(const struct reports *reports);

/* The part of that for one of the report's maps. null if the map is empty. */
json_t *json_from_heat_map(const struct report *report, const struct heat_map *map);
/* {width, count} */
json_t *json_from_columns(const struct bins *columns);

#endif

# The report's own styles and scripts, in the order in which they run.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
set(scripts data events strip programs lines charts map_rows map_colours heat_map main)
list(TRANSFORM scripts REPLACE ".+" "${page}/\\0.js")
embed(report_styles ${page}/page.css)
embed(report_scripts ${scripts})

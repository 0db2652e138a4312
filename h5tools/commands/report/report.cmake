# The report's own styles and scripts, in the order in which they run.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
embed(report_styles ${page}/page.css)
embed(report_scripts ${page}/data.js ${page}/panel.js ${page}/steps.js ${page}/heat_map.js
      ${page}/lines.js ${page}/main.js)

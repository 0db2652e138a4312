# The styles and scripts of scan's page, in the order in which they run.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
embed(scan_styles ${page}/page.css)
embed(scan_scripts ${page}/numbers.js ${page}/chart.js ${page}/tables.js ${page}/page.js)

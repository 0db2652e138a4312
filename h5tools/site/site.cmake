# The styles and scripts of scan's page, in the order in which they run.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
embed(scan_styles ${page}/page.css)
embed(scan_scripts ${page}/numbers.js ${page}/tables.js ${page}/jobs.js
      ${page}/overview.js ${page}/talk.js ${page}/chart.js ${page}/page.js)

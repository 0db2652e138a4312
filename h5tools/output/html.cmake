# What every page carries: see html.h.
set(uplot ${PROJECT_SOURCE_DIR}/third_party/uplot)
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
embed(html_base_styles ${page}/base.css)
embed(html_base_scripts ${page}/base.js ${page}/units.js)
embed(uplot_licence ${uplot}/LICENSE)
embed(uplot_script ${uplot}/uPlot.iife.min.js)
embed(html_chart_styles ${uplot}/uPlot.min.css ${page}/chart.css)
embed(html_chart_scripts ${page}/view.js ${page}/gestures.js ${page}/drawing.js ${page}/panel.js)

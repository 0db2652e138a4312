# A report is one file, so the program carries the page's styles and scripts as C arrays.
function(embed name)
  set(bytes "")
  foreach(path ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}0a")
    string(APPEND bytes "${hex}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${name}.c CONTENT "const unsigned char ${name}[] = {\n${bytes}0};\n")
  target_sources(h5tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()

set(uplot ${PROJECT_SOURCE_DIR}/third_party/uplot)
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
embed(uplot_licence ${uplot}/LICENSE)
embed(page_styles ${uplot}/uPlot.min.css ${page}/page.css)
embed(page_scripts ${uplot}/uPlot.iife.min.js ${page}/data.js ${page}/units.js ${page}/panel.js
      ${page}/steps.js ${page}/heat_map.js ${page}/lines.js ${page}/main.js)

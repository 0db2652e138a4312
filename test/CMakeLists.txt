pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)
set(H5PROF_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, numpy and h5py")

# Each unit/MODULE/test_NAME.c is a CUnit suite; the files in unit/ itself serve them all.
file(GLOB unit_suites CONFIGURE_DEPENDS unit/*/test_*.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
add_library(unit_support STATIC ${unit_support})
target_link_libraries(unit_support PUBLIC h5tools PkgConfig::CUNIT)
foreach(source ${unit_suites})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME unit/${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

file(GLOB_RECURSE e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
# These need other builds: see scripts/conda-forge and scripts/check-plugins.
list(FILTER e2e_tests EXCLUDE REGEX "/e2e/(wheel|ports)/")
foreach(source ${e2e_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME e2e/${name} COMMAND ${H5PROF_PYTHON} -B -m pytest -q -p no:cacheprovider ${source})
  set_tests_properties(e2e/${name} PROPERTIES ENVIRONMENT H5PROF_BUILD=${PROJECT_BINARY_DIR})
endforeach()

file(GLOB folder_rules CONFIGURE_DEPENDS */*.cmake)
foreach(rules ${folder_rules})
  include(${rules})
endforeach()

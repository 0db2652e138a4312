# The Python package. A wheel installs the component "python", and build/python holds the same
# package for the tests and for PYTHONPATH.
file(GLOB binding_sources CONFIGURE_DEPENDS native/*.c)
add_library(h5prof_python MODULE ${binding_sources})
target_link_libraries(h5prof_python PRIVATE h5tools Threads::Threads)
# The commands are linked with the reader, and may not clash with another libh5prof in the process.
target_link_options(h5prof_python PRIVATE LINKER:--exclude-libs,ALL)

set(package ${CMAKE_CURRENT_BINARY_DIR}/h5prof)
set_target_properties(h5prof_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}/lib
                                               INSTALL_RPATH_USE_LINK_PATH ON)
file(CONFIGURE OUTPUT ${package}/_version.py CONTENT "__version__ = \"${PROJECT_VERSION}\"\n")
file(MAKE_DIRECTORY ${package}/lib/hdf5)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/plugins ${package}/lib/hdf5/plugin SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/h5prof h5prof/*.py*
     h5prof/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/h5prof/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/h5prof_rescue ${package}_rescue SYMBOLIC)

add_custom_target(python_package)
add_dependencies(python_package h5prof h5z_prof h5prof_python)

if(SKBUILD)
  install(TARGETS h5prof DESTINATION h5prof/bin COMPONENT python)
  install(TARGETS h5prof_python DESTINATION h5prof/lib COMPONENT python)
  install(TARGETS h5z_prof DESTINATION h5prof/lib/hdf5/plugin COMPONENT python)
  install(FILES ${package}/_version.py DESTINATION h5prof COMPONENT python)
endif()

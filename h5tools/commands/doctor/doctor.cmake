file(RELATIVE_PATH plugins_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hdf5/plugin)
set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/search.c APPEND PROPERTY COMPILE_DEFINITIONS
             H5PROF_PLUGINS_FROM_BIN="${plugins_from_bin}")
target_link_libraries(h5tools PUBLIC ${CMAKE_DL_LIBS})

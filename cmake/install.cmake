# Every path here is relative to the prefix, so an installation can be moved.
include(CMakePackageConfigHelpers)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(plugin_folder ${CMAKE_INSTALL_LIBDIR}/hdf5/plugin)

# Links `link` to `target`, both given from the prefix.
function(install_link target link component)
  get_filename_component(folder /${link} DIRECTORY)
  file(RELATIVE_PATH text ${folder} /${target})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links${folder})
  file(CREATE_LINK ${text} ${PROJECT_BINARY_DIR}/links/${link} SYMBOLIC)
  get_filename_component(destination ${link} DIRECTORY)
  install(FILES ${PROJECT_BINARY_DIR}/links/${link} DESTINATION ${destination}
          COMPONENT ${component} ${ARGN})
endfunction()

# Programs and plugin

install(TARGETS h5prof COMPONENT tools)
install(TARGETS h5z_prof DESTINATION ${plugin_folder} COMPONENT tools)
install(TARGETS recorder DESTINATION ${CMAKE_INSTALL_LIBDIR}/slurm COMPONENT tools)
# Not in bin, where it would overwrite or hide Slurm's.
install_link(${CMAKE_INSTALL_BINDIR}/h5prof ${CMAKE_INSTALL_LIBEXECDIR}/h5prof/sh5util tools)
set(linked_targets h5prof h5z_prof h5prof_shared)
if(TARGET h5prof-mpi)
  install(TARGETS h5prof-mpi COMPONENT mpi)
  set(completions ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install_link(${completions}/h5prof ${completions}/h5prof-mpi mpi)
  list(APPEND linked_targets h5prof-mpi)
endif()
# An HDF5 from a module or from conda stays found when that is no longer loaded.
set_target_properties(${linked_targets} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# The site's scripts and systemd units. A unit names its script without a folder, and systemd looks
# for that under /usr/local and /usr.

set(site ${packaging}/site)
foreach(name h5prof-nightly h5prof-weekly-mail h5prof-monthly)
  install(PROGRAMS ${site}/${name} TYPE SBIN COMPONENT tools)
  install(FILES ${site}/${name}.service ${site}/${name}.timer DESTINATION lib/systemd/system
          COMPONENT tools)
endforeach()
install(PROGRAMS ${site}/h5prof-slurm-epilog TYPE SBIN COMPONENT tools)

# Library

set_target_properties(h5prof_shared PROPERTIES EXPORT_NAME h5prof)
install(TARGETS h5prof_shared h5prof_static EXPORT h5prof-targets COMPONENT library)
install(FILES plugins/hdf5/include/h5prof.h TYPE INCLUDE COMPONENT library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/h5prof)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" hdf5_series ${HDF5_VERSION})
configure_file(${packaging}/h5prof-config.cmake.in h5prof-config.cmake @ONLY)
write_basic_package_version_file(h5prof-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT h5prof-targets NAMESPACE h5prof:: DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/h5prof-config.cmake
              ${PROJECT_BINARY_DIR}/h5prof-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

# It names this very HDF5: a bare "Requires: hdf5" could find another, and most builds lack the file.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN HDF5_INCLUDE_DIRS " -I" hdf5_includes)
list(GET HDF5_C_LIBRARIES 0 hdf5_library)
if(TARGET ${hdf5_library})
  get_target_property(hdf5_library ${hdf5_library} LOCATION)
endif()
get_filename_component(hdf5_folder ${hdf5_library} DIRECTORY)
get_filename_component(zfp_folder ${ZFP_LIBRARY} DIRECTORY)
configure_file(${packaging}/h5prof.pc.in h5prof.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/h5prof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)

# Manuals

install(FILES README.md CHANGELOG.md CONTRIBUTING.md HDF5_PLUGIN_PATH.md LICENSE TYPE DOC
        COMPONENT tools OPTIONAL)
install(FILES third_party/uplot/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses/uplot
        COMPONENT tools)
install(DIRECTORY docs examples TYPE DOC COMPONENT tools PATTERN CMakeLists.txt EXCLUDE)
install(FILES ${packaging}/completion.bash RENAME h5prof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT tools)

find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT man/h5prof.1 DEPENDS h5prof ${packaging}/make-man-pages
                                                 ${packaging}/h5prof.h2m
                     COMMAND ${packaging}/make-man-pages $<TARGET_FILE:h5prof> man VERBATIM)
  add_custom_target(man_pages ALL DEPENDS man/h5prof.1)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
          COMPONENT tools PATTERN h5prof-mpi.1 EXCLUDE)
  if(TARGET h5prof-mpi)
    install(FILES ${PROJECT_BINARY_DIR}/man/h5prof-mpi.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
            COMPONENT mpi)
  endif()
else()
  message(WARNING "Without help2man, no man pages will be installed")
endif()

# Packages

# Only for the .deb: the default plugin folders of Debian's builds of HDF5.
foreach(flavour serial openmpi mpich)
  install_link(${plugin_folder}/libh5z_prof.so
               lib/${CMAKE_LIBRARY_ARCHITECTURE}/hdf5/${flavour}/plugins/libh5z_prof.so
               debian EXCLUDE_FROM_ALL)
endforeach()
install(FILES LICENSE RENAME copyright TYPE DOC COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB RPM TGZ)
set(CPACK_PACKAGE_CONTACT "The h5prof maintainers")
set(CPACK_PACKAGE_FILE_NAME h5prof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${packaging}/cpack.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_H5PROF_PROGRAM ${CMAKE_INSTALL_BINDIR}/h5prof)
set(CPACK_H5PROF_PLUGIN ${plugin_folder}/libh5z_prof.so)
include(CPack)

# CPack runs this after it has laid out the files of the tarball or the RPM.
execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/bundle-libraries
                        ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}
                        ${CPACK_H5PROF_PROGRAM} ${CPACK_H5PROF_PLUGIN}
                COMMAND_ERROR_IS_FATAL ANY)

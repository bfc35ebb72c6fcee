# The manual page, and the Debian package that `cpack` makes in the build folder.
set(deploy ${PROJECT_SOURCE_DIR}/deploy)

# The page takes its commands and options from the program, which must therefore run here.
if(NOT CMAKE_CROSSCOMPILING AND NOT TRACEWELL_SANITIZE)
  add_custom_command(
    OUTPUT tracewell.1.gz
    COMMAND tracewell --help > help.txt
    COMMAND awk -v version=${PROJECT_VERSION} -f ${deploy}/manual.awk help.txt
            ${deploy}/tracewell.1.in > tracewell.1
    COMMAND gzip -9nf tracewell.1
    DEPENDS tracewell ${deploy}/manual.awk ${deploy}/tracewell.1.in
    VERBATIM)
  add_custom_target(manual ALL DEPENDS tracewell.1.gz)
  install(FILES ${PROJECT_BINARY_DIR}/tracewell.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
          OPTIONAL)
endif()
install(FILES ${deploy}/nginx.conf ${deploy}/tracewell.conf ${deploy}/tracewell.service
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tracewell/deploy)
install(PROGRAMS ${deploy}/dask-worker.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/tracewell/deploy)

# Only the package has these, so `cmake --install` writes nothing outside its prefix.
set(only_packaged COMPONENT service EXCLUDE_FROM_ALL)
install(FILES ${deploy}/tracewell.conf DESTINATION /etc/tracewell ${only_packaged})
install(FILES ${deploy}/tracewell.service DESTINATION lib/systemd/system ${only_packaged})
install(FILES LICENSE TYPE DOC RENAME copyright ${only_packaged})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tracewell authors" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Trace server for the Trace Compass viewers")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Tracewell indexes execution traces, and serves thread timelines, flame charts,
call graphs and SQL over the Trace Server Protocol.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified service)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS nginx)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${deploy}/debian/)
include(CPack)

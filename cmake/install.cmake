# What `cmake --install` and the Debian package hold.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/redlin)
set_target_properties(redlin_checker PROPERTIES EXPORT_NAME checker)
install(TARGETS redlin_checker EXPORT redlin-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY checker/core/include/redlin checker/library/include/redlin TYPE INCLUDE)
install(EXPORT redlin-targets NAMESPACE redlin:: DESTINATION ${package_folder})
write_basic_package_version_file(redlin-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/redlin-config.cmake ${PROJECT_BINARY_DIR}/redlin-config-version.cmake
        DESTINATION ${package_folder})

if(NOT TARGET redlin)
  return()
endif()

install(TARGETS redlin)
install(DIRECTORY examples histories/regressions DESTINATION ${CMAKE_INSTALL_DATADIR}/redlin)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)
# The manual links to the examples as they lie in the checkout.
file(RELATIVE_PATH examples_from_manual ${CMAKE_INSTALL_FULL_DOCDIR} ${CMAKE_INSTALL_FULL_DATADIR}/redlin/examples)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
file(CREATE_LINK ${examples_from_manual} ${PROJECT_BINARY_DIR}/manual/examples SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/manual/examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The redlin project" CACHE STRING "The package's maintainer")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs randomized concurrent WATCH, MULTI/EXEC and Lua on a Redis-compatible\n\
server and checks that the replies are linearizable. Includes the checker\nas a C++ library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Programs that link the checker library need fmt too.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libfmt-dev)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-server)
include(CPack)

find_package(OpenSSL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(rapidcheck REQUIRED)
# Static, so that the package needs no particular version of Boost.
find_library(REDLIN_BOOST_CONTEXT libboost_context.a REQUIRED)
find_library(REDLIN_BOOST_URL libboost_url.a REQUIRED)

redlin_library(harness redlin_judge redlin_explore redlin_impl Threads::Threads)
target_link_libraries(redlin_harness PRIVATE OpenSSL::SSL nlohmann_json::nlohmann_json pugixml::pugixml rapidcheck
                                             ${REDLIN_BOOST_CONTEXT} ${REDLIN_BOOST_URL})
# Asio's event loop never runs, so its sockets need not be registered with epoll. All that is linked must agree.
set_source_files_properties(client/socket.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS "ASIO_DISABLE_EPOLL;ASIO_NO_DEPRECATED")

# `redlin export` prints this script, with a case in place of its example.
file(READ export/reproducer.py reproducer_source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS export/reproducer.py)
configure_file(export/reproducer_source.h.in generated/harness/export/reproducer_source.h @ONLY)
set_source_files_properties(export/python.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The library has all of the command line but its grammar, so that tests can call it.
get_target_property(sources redlin_harness SOURCES)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
set_target_properties(redlin_harness PROPERTIES SOURCES "${sources}")

add_executable(redlin cli/main.cpp)
target_link_libraries(redlin PRIVATE redlin_harness)
set_target_properties(redlin PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 is slow to optimize, and runs once.
target_compile_options(redlin PRIVATE -O0)

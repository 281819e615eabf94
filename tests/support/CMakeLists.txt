add_library(redlin_test_support STATIC support.cpp)
target_compile_options(redlin_test_support PRIVATE -O0)
target_link_libraries(redlin_test_support PUBLIC redlin_protocol Threads::Threads)
# As in harness/client/socket.cpp, which is linked into the same programs.
set_source_files_properties(support.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS "ASIO_DISABLE_EPOLL;ASIO_NO_DEPRECATED")

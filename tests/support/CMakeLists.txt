add_library(redlin_test_support STATIC support.cpp)
target_compile_options(redlin_test_support PRIVATE -O0)
target_link_libraries(redlin_test_support PUBLIC redlin_protocol Threads::Threads)

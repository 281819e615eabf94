cmake_minimum_required(VERSION 3.25)
project(redlin VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A verification harness for Redis transactions")

include(cmake/conventions.cmake)

add_subdirectory(protocol)
add_subdirectory(model)
add_subdirectory(impl)
add_subdirectory(histories)
add_subdirectory(checker)
add_subdirectory(harness)

enable_testing()
add_subdirectory(tests)

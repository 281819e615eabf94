cmake_minimum_required(VERSION 3.25)
project(redlin VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A verification harness for Redis transactions")

option(REDLIN_PROGRAM "Build the redlin program, and not only redlin::checker" ${PROJECT_IS_TOP_LEVEL})
option(REDLIN_TESTS "Build the program's tests and benchmarks" ON)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/conventions.cmake)
endif()
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(checker)

if(REDLIN_PROGRAM)
  find_package(PkgConfig REQUIRED)
  add_subdirectory(protocol)
  add_subdirectory(lua)
  add_subdirectory(model)
  add_subdirectory(impl)
  add_subdirectory(histories)
  add_subdirectory(explore)
  add_subdirectory(harness)
  if(REDLIN_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

# A user's project that fetches redlin from the git URL in REDLIN_URL.
cmake_minimum_required(VERSION 3.25)
project(fetch LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(redlin GIT_REPOSITORY ${REDLIN_URL} GIT_TAG ${REDLIN_COMMIT})
FetchContent_MakeAvailable(redlin)
if(TARGET redlin OR TARGET redlin_protocol OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "redlin brought more than its checker library into this project")
endif()

add_executable(lock_free_stack ${redlin_SOURCE_DIR}/examples/library/lock_free_stack.cpp)
target_link_libraries(lock_free_stack PRIVATE redlin::checker)

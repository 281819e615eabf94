cmake_minimum_required(VERSION 3.25)
project(lock_free_stack LANGUAGES CXX)

if(NOT TARGET redlin::checker)
  find_package(redlin REQUIRED)
endif()

add_executable(lock_free_stack lock_free_stack.cpp)
target_link_libraries(lock_free_stack PRIVATE redlin::checker)

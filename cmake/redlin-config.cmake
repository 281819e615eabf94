# For find_package(redlin), which gives the target redlin::checker.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
include(${CMAKE_CURRENT_LIST_DIR}/redlin-targets.cmake)

# One program for each NAME_bench.cpp, built on demand by `./dev bench`.
find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_compile_definitions(${name} PRIVATE REDLIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE benchmark::benchmark redlin_harness)
endforeach()

# How every target of the project is compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# No NDEBUG: invariant checks stay on in release builds.
set(CMAKE_CXX_FLAGS_RELEASE -O2)
# A switch over the types of values has no default, so that it fails to compile when a type is added.
add_compile_options(-Wall -Wextra -Werror=switch -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports both falsely, inside std::string and std::variant.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  if(CMAKE_UNITY_BUILD)
    # It takes each source file in a unit for a header.
    add_compile_options(-Wno-subobject-linkage)
    # It would stop inlining in so large a unit.
    add_compile_options(--param=inline-unit-growth=200)
  endif()
else()
  # clang 19 blames each caller of std::stable_sort for what libstdc++ 12 uses inside it.
  add_compile_options(-Wno-deprecated-declarations)
endif()

set(REDLIN_SANITIZE "" CACHE STRING "Instrument the build: address (with UBSan), thread or fuzzer")
if(REDLIN_SANITIZE)
  set(sanitizers_address address,undefined)
  set(sanitizers_thread thread)
  set(sanitizers_fuzzer address,undefined,fuzzer-no-link)
  add_compile_options(-fsanitize=${sanitizers_${REDLIN_SANITIZE}} -fno-sanitize-recover=all -gline-tables-only)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${sanitizers_${REDLIN_SANITIZE}})
  # Instrumented code compiles slowly, so shared headers are compiled once and optimized little.
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

# One library from the sources in the current folder and below, linked to the libraries after the name.
function(redlin_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(redlin_${name} STATIC ${sources})
  target_include_directories(redlin_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(redlin_${name} PUBLIC ${ARGN})
endfunction()

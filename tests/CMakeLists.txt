find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(fuzz)
add_subdirectory(install)

# The program NAME_test from the sources in a folder, whose last part is NAME, linked to the libraries after it.
# NAME is also the label of its tests.
function(redlin_test folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  # Test code spends its time in the libraries, so optimizing it only slows the build.
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(
    ${name}_test
    PRIVATE REDLIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" REDLIN_PROGRAM="$<TARGET_FILE:redlin>"
            REDLIN_INSTRUMENTED=$<BOOL:${REDLIN_SANITIZE}>
            # A sanitizer reserves terabytes of addresses, so a cap on them would stop the program at once.
            REDLIN_TAKES_MEMORY_CAP=$<NOT:$<BOOL:${REDLIN_SANITIZE}>>)
  target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main rapidcheck redlin_test_support ${ARGN})
  if(redlin_harness IN_LIST ARGN)
    add_dependencies(${name}_test redlin)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 300)
endfunction()

# Optimized, unlike test code, since the agreement test spends its time here.
file(GLOB oracle_sources CONFIGURE_DEPENDS checker/core/oracle/*.cpp)
add_library(redlin_oracle STATIC ${oracle_sources})
target_link_libraries(redlin_oracle PUBLIC redlin_judge)

redlin_test(protocol)
redlin_test(lua redlin_lua)
redlin_test(model redlin_judge)
redlin_test(impl redlin_impl redlin_histories redlin_model)
redlin_test(histories/format redlin_histories)
redlin_test(histories/workload redlin_histories redlin_model)
redlin_test(histories/regressions redlin_harness)
redlin_test(checker/core redlin_oracle)
redlin_test(checker/core/threads redlin_oracle)
redlin_test(checker/library redlin_judge)
redlin_test(checker/redis redlin_judge)
redlin_test(checker/explain redlin_harness)
redlin_test(explore redlin_harness)
redlin_test(harness/client redlin_harness)
redlin_test(harness/targets redlin_harness)
redlin_test(harness/runner redlin_harness)
redlin_test(harness/triage redlin_harness)
redlin_test(harness/report redlin_harness nlohmann_json::nlohmann_json pugixml::pugixml)
redlin_test(harness/export redlin_harness)
redlin_test(harness/record redlin_harness)
redlin_test(harness/programs redlin_harness)
redlin_test(harness/cli redlin_harness)

add_test(NAME Layout COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout_test.py)
set_tests_properties(Layout PROPERTIES LABELS layout)

add_test(NAME Shapes COMMAND ${CMAKE_COMMAND} -E env REDLIN=$<TARGET_FILE:redlin>
                             ${CMAKE_CURRENT_SOURCE_DIR}/shapes_test.py)
set_tests_properties(Shapes PROPERTIES LABELS shapes)

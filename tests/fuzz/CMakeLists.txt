# `./dev fuzz` runs these. Under ASan they replay corpus/, which holds seeds and past findings.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT REDLIN_SANITIZE MATCHES "address|fuzzer")
  return()
endif()

set(resp_libraries redlin_protocol)
set(edn_libraries redlin_judge)
set(history_libraries redlin_judge)
set(command_libraries redlin_model redlin_impl)

add_custom_target(redlin_fuzzers)
foreach(name resp edn history command)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${${name}_libraries} -fsanitize=fuzzer)
  add_dependencies(redlin_fuzzers ${name}_fuzzer)
  file(GLOB inputs CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME FuzzCorpus.${name} COMMAND ${name}_fuzzer ${inputs})
  set_tests_properties(FuzzCorpus.${name} PROPERTIES LABELS fuzz TIMEOUT 300)
endforeach()

redlin_test(scenario redlin_harness redlin_test_support)
add_dependencies(scenario_test redlin)
target_compile_definitions(scenario_test PRIVATE REDLIN_PROGRAM="$<TARGET_FILE:redlin>")

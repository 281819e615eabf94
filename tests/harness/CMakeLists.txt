redlin_test(harness redlin_harness redlin_test_support)
add_dependencies(harness_test redlin)
target_compile_definitions(harness_test PRIVATE REDLIN_PROGRAM="$<TARGET_FILE:redlin>")

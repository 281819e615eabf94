redlin_test(cases redlin_test_support)
add_dependencies(cases_test redlin)
target_compile_definitions(cases_test PRIVATE REDLIN_PROGRAM="$<TARGET_FILE:redlin>")

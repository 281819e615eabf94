redlin_test(harness redlin_harness redlin_test_support)
add_dependencies(harness_test redlin)
target_compile_definitions(harness_test PRIVATE REDLIN_PROGRAM="$<TARGET_FILE:redlin>")
# A sanitizer reserves terabytes of addresses, so a cap on them would stop the program at once.
target_compile_definitions(harness_test PRIVATE REDLIN_TAKES_MEMORY_CAP=$<NOT:$<BOOL:${REDLIN_SANITIZE}>>)

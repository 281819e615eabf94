redlin_test(engine redlin_impl redlin_test_support)
target_compile_definitions(engine_test PRIVATE REDLIN_INSTRUMENTED=$<BOOL:${REDLIN_SANITIZE}>)

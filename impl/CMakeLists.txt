redlin_library(impl redlin_lua Threads::Threads)
target_compile_definitions(redlin_impl PRIVATE REDLIN_VERSION="${PROJECT_VERSION}")

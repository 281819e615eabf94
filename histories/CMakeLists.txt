find_package(simdjson REQUIRED)
find_package(rapidcheck REQUIRED)

redlin_library(histories redlin_protocol)
target_link_libraries(redlin_histories PRIVATE simdjson::simdjson rapidcheck Threads::Threads)

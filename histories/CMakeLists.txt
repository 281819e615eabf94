find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(ZLIB REQUIRED)

redlin_library(histories redlin_lua)
target_link_libraries(redlin_histories PRIVATE OpenSSL::Crypto simdjson::simdjson rapidcheck Threads::Threads
                                               ZLIB::ZLIB)

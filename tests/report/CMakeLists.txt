redlin_test(report redlin_harness redlin_test_support)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
target_link_libraries(report_test PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)

# The generic checker, which knows no Redis. Its public headers need only the standard library.
file(GLOB_RECURSE generic_sources CONFIGURE_DEPENDS core/*.cpp library/api/*.cpp library/models/*.cpp
     library/view/*.cpp)
add_library(redlin_checker STATIC ${generic_sources})
add_library(redlin::checker ALIAS redlin_checker)
target_compile_features(redlin_checker PUBLIC cxx_std_20)
target_include_directories(
  redlin_checker
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/core/include>
         $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/library/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(redlin_checker PRIVATE fmt::fmt Threads::Threads)
set_source_files_properties(library/api/version.cpp
                            PROPERTIES COMPILE_DEFINITIONS REDLIN_VERSION="${PROJECT_VERSION}")
find_package(nlohmann_json REQUIRED)
target_link_libraries(redlin_checker PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
include(library/view/embed.cmake)
redlin_embed_page(redlin_checker)

if(NOT REDLIN_PROGRAM)
  return()
endif()

# The judges of recorded files: Redis histories with their explanations, and Jepsen histories.
file(GLOB_RECURSE judge_sources CONFIGURE_DEPENDS redis/*.cpp explain/*.cpp library/jepsen/*.cpp)
add_library(redlin_judge STATIC ${judge_sources})
target_link_libraries(redlin_judge PUBLIC redlin::checker redlin_model redlin_histories)

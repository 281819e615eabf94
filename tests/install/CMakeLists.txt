# Instrumented libraries cannot be linked by a plain project.
if(REDLIN_SANITIZE)
  return()
endif()

foreach(way program find_package fetch deb)
  add_test(NAME Install.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_outside.sh ${way} ${PROJECT_SOURCE_DIR}
                                       ${PROJECT_BINARY_DIR})
  # Installing writes a manifest into the build tree.
  set_tests_properties(Install.${way} PROPERTIES LABELS install TIMEOUT 900 SKIP_RETURN_CODE 77
                                                 RESOURCE_LOCK install_manifest)
endforeach()

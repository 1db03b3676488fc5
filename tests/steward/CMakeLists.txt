# Only so that the model is built with warnings, and linted.
add_library(steward_model OBJECT model.cpp)
target_link_libraries(steward_model PRIVATE lockstep_steward)

foreach(command verify bugs)
  lockstep_program_test(steward_${command}
    ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/lockstep ${command} ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

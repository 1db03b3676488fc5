add_executable(emit_tool emit_tool.cpp)
target_link_libraries(emit_tool PRIVATE lockstep_emit lockstep_sema)
lockstep_program_test(emit ${Python3_EXECUTABLE} -B -m unittest discover
  --start-directory ${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lockstep ${sources})
target_compile_definitions(lockstep PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep PRIVATE
  lockstep_sema lockstep_emit lockstep_prove lockstep_runtime lockstep_explore lockstep_report
  lockstep_project lockstep_serve)

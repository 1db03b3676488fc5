lockstep_test(reference lockstep_search example_chain example_election example_lock example_paxos
  example_register example_twophase)
# The naive checker is most of the running time.
target_compile_options(reference_test PRIVATE -O2)
set_source_files_properties(system.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(expect_refusal mistake message)
  string(TOLOWER ${mistake} name)
  add_test(NAME refuses_${name} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D${mistake}
    -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/mistakes/mistakes.cpp)
  set_property(TEST refuses_${name} PROPERTY PASS_REGULAR_EXPRESSION "error[^\n]*${message}")
endfunction()

expect_refusal(PADDING "must have no padding")
expect_refusal(PADDING_BESIDE_FLOAT "must have no padding")
expect_refusal(NOT_TRIVIAL "must be trivially copyable")
expect_refusal(INITIALISER "starts as zero bytes")
expect_refusal(NO_APPLY "needs `static void apply")
expect_refusal(UNLISTED_SETTINGS "list the fields of Settings")
expect_refusal(MISTYPED_HANDLER "on_reset")
expect_refusal(PRIVATE_HANDLER "private")

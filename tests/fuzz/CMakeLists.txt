# Only scripts/fuzz builds it, since it needs clang's libFuzzer.
add_executable(fuzz_front_end EXCLUDE_FROM_ALL front_end.cpp)
target_link_libraries(fuzz_front_end PRIVATE lockstep_sema lockstep_emit)
target_link_options(fuzz_front_end PRIVATE -fsanitize=fuzzer)

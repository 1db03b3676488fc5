# A project of its own, which ships a core and checks it from its tests.
cmake_minimum_required(VERSION 3.25)
project(Counter LANGUAGES C CXX)
option(COUNTER_TESTS "Build the tests" ON)

find_package(Lockstep 0.1 REQUIRED COMPONENTS core)
add_library(counter STATIC counter.c)
target_link_libraries(counter PUBLIC Lockstep::core)

if(COUNTER_TESTS)
  find_package(Lockstep 0.1 REQUIRED)
  find_package(GTest REQUIRED)
  add_library(counter_model STATIC properties.c)
  target_link_libraries(counter_model PUBLIC counter)
  add_executable(counter_test counter_test.cpp)
  target_link_libraries(counter_test PRIVATE counter_model Lockstep::verify GTest::gtest_main)
endif()

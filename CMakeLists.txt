cmake_minimum_required(VERSION 3.25)
project(Lockstep VERSION 0.1.0 LANGUAGES C CXX)

option(LOCKSTEP_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(LOCKSTEP_SANITIZE "" CACHE STRING "Sanitizers for Lockstep itself, as -fsanitize takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/modules.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# The program finds its headers at ../include, in the build tree as in an installation.
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()

# Each may use only those before it, which .ci/check_includes.py enforces.
set(modules base schema source ir syntax sema emit program prove flow lifecycle journal runtime
  object store core hosted world search trace explore report project library steward net serve cli)
foreach(module ${modules})
  add_subdirectory(src/${module})
endforeach()

include(cmake/package.cmake)

if(LOCKSTEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

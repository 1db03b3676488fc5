# The OBJECT library example_NAME for each folder, so that tests can link its model.
file(GLOB manifests CONFIGURE_DEPENDS */lockstep.toml)
foreach(manifest ${manifests})
  cmake_path(GET manifest PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
  add_library(example_${name} OBJECT ${sources})
  target_include_directories(example_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  # Traces take their field names from the debug information.
  target_compile_options(example_${name} PRIVATE -g -fno-eliminate-unused-debug-types)
endforeach()

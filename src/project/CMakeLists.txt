find_package(tomlplusplus REQUIRED)
find_library(LOCKSTEP_ELF elf REQUIRED)
find_library(LOCKSTEP_NETTLE nettle REQUIRED)

lockstep_module(project lockstep_base)
target_link_libraries(lockstep_project PRIVATE
  tomlplusplus::tomlplusplus ${LOCKSTEP_ELF} ${LOCKSTEP_NETTLE})

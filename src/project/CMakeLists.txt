find_package(tomlplusplus REQUIRED)

lockstep_module(project lockstep_base)
target_link_libraries(lockstep_project PRIVATE tomlplusplus::tomlplusplus elf nettle)

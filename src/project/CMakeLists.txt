find_package(tomlplusplus REQUIRED)

lockstep_module(project lockstep_hosted)
target_link_libraries(lockstep_project PRIVATE tomlplusplus::tomlplusplus elf nettle)

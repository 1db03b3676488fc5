# What users get: the program, the headers, and the targets Lockstep::core and Lockstep::verify.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(lockstep_public_core INTERFACE)
target_include_directories(lockstep_public_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(lockstep_public_core PROPERTIES EXPORT_NAME core)
add_library(Lockstep::core ALIAS lockstep_public_core)

# Linking only, so that no flag or header of the internal libraries reaches a user's sources.
add_library(lockstep_public_verify INTERFACE)
target_link_libraries(lockstep_public_verify INTERFACE
  lockstep_public_core $<LINK_ONLY:lockstep_library>)
set_target_properties(lockstep_public_verify PROPERTIES EXPORT_NAME verify)
add_library(Lockstep::verify ALIAS lockstep_public_verify)

# Appends to the lists `internal` and `packages` all that a target links, however indirectly.
function(lockstep_collect target)
  if(target MATCHES "^(.+)::")
    list(APPEND packages ${CMAKE_MATCH_1})
  elseif(target MATCHES "^lockstep_" AND NOT target IN_LIST internal)
    list(APPEND internal ${target})
    get_target_property(libraries ${target} LINK_LIBRARIES)
    foreach(library ${libraries})
      lockstep_collect(${library})
    endforeach()
  endif()
  list(REMOVE_DUPLICATES packages)
  return(PROPAGATE internal packages)
endfunction()

set(internal "")
set(packages "")
lockstep_collect(lockstep_library)

# bin and include are fixed, since the program finds the one from the other.
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Lockstep)
install(TARGETS lockstep DESTINATION bin)
install(DIRECTORY include/lockstep DESTINATION include)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lockstep)
install(TARGETS lockstep_public_core EXPORT LockstepCore)
install(TARGETS lockstep_public_verify ${internal} EXPORT LockstepVerify
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/lockstep)
install(EXPORT LockstepCore NAMESPACE Lockstep:: DESTINATION ${config_folder})
install(EXPORT LockstepVerify NAMESPACE Lockstep:: DESTINATION ${config_folder})

configure_package_config_file(cmake/LockstepConfig.cmake.in package/LockstepConfig.cmake
  INSTALL_DESTINATION ${config_folder})
write_basic_package_version_file(package/LockstepConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${config_folder})

find_package(Boost 1.74 REQUIRED)

lockstep_module(net lockstep_base)
target_link_libraries(lockstep_net PRIVATE Boost::boost)

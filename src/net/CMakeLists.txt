find_package(Boost 1.74 REQUIRED)

lockstep_module(net lockstep_base)
target_link_libraries(lockstep_net PRIVATE Boost::boost)
target_compile_definitions(lockstep_net PRIVATE BOOST_ASIO_NO_DEPRECATED)

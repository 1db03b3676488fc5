find_package(SQLiteCpp REQUIRED)

lockstep_module(journal lockstep_program)
target_link_libraries(lockstep_journal PRIVATE SQLiteCpp)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM stem)
  string(REPLACE test_ cli_ name ${stem})
  lockstep_program_test(${name} ${Python3_EXECUTABLE} -B -m unittest discover
    --start-directory ${CMAKE_CURRENT_SOURCE_DIR} --pattern ${stem}.py)
endforeach()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Makes the folder tests/NAME the program NAME_tests.
function(freshet_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE .)
  target_link_libraries(${name}_tests PRIVATE GTest::gmock_main ${ARGN})
  freshet_warnings(${name}_tests)
endfunction()

freshet_tests(unit freshet_app freshet_base freshet_rules freshet_redis freshet_net freshet_sandbox rapidcheck)

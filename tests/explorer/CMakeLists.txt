find_package(GTest REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context)

file(GLOB sources CONFIGURE_DEPENDS *.cpp ../fakes/*.cpp)
add_executable(explorer_tests ${sources})
target_include_directories(explorer_tests PRIVATE ..)
target_link_libraries(explorer_tests PRIVATE freshet_follower freshet_memo freshet_write_behind Boost::context GTest::gmock_main)
# Equal states must compare equal, so freshet::random_number() is that of stage.cpp.
target_link_options(explorer_tests PRIVATE LINKER:--wrap=_ZN7freshet13random_numberEv)
freshet_warnings(explorer_tests)
freshet_test_shards(explorer PROGRAM explorer LABEL explorer SHARDS 8 COST 1)

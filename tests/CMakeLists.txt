find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
  FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FRESHET_BINARY="$<TARGET_FILE:freshet_binary>")
target_link_libraries(test_support PUBLIC
  freshet_app freshet_sandbox freshet_follower freshet_postgres freshet_redis freshet_net freshet_rules
  freshet_protocol freshet_base nlohmann_json::nlohmann_json GTest::gmock rapidcheck)
freshet_warnings(test_support)

# Makes the folder tests/NAME the program NAME_tests. CTest runs it in SHARDS parts rather than test by test, because
# the tests of one process share servers.
function(freshet_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SHARDS;TIMEOUT" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support)
  freshet_warnings(${name}_tests)
  foreach(shard RANGE 1 ${arg_SHARDS})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}_${shard} COMMAND ${name}_tests)
    set_tests_properties(${name}_${shard} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${arg_SHARDS};GTEST_SHARD_INDEX=${index}"
      LABELS ${name}
      TIMEOUT ${arg_TIMEOUT})
  endforeach()
endfunction()

freshet_tests(integration SHARDS 4 TIMEOUT 900)
freshet_tests(unit SHARDS 2 TIMEOUT 300)
add_dependencies(integration_tests freshet_binary)

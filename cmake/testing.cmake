enable_testing()

# Has CTest run the program NAME_tests in SHARDS parts rather than test by test, because the tests of one process share
# servers.
function(freshet_test_shards name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SHARDS;TIMEOUT" "")
  foreach(shard RANGE 1 ${arg_SHARDS})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}_${shard} COMMAND ${name}_tests)
    set_tests_properties(${name}_${shard} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${arg_SHARDS};GTEST_SHARD_INDEX=${index}"
      LABELS ${name}
      TIMEOUT ${arg_TIMEOUT})
  endforeach()
endfunction()

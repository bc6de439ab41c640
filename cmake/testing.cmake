enable_testing()

# Has CTest run PROGRAM_tests with FLAGS, in SHARDS parts rather than test by test, because the tests of one process
# share servers. Parts of a higher COST start first.
function(freshet_test_shards name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROGRAM;LABEL;SHARDS;COST" FLAGS)
  foreach(shard RANGE 1 ${arg_SHARDS})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}_${shard} COMMAND ${arg_PROGRAM}_tests ${arg_FLAGS})
    set_tests_properties(${name}_${shard} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${arg_SHARDS};GTEST_SHARD_INDEX=${index}"
      LABELS ${arg_LABEL}
      COST ${arg_COST}
      TIMEOUT 900)
  endforeach()
endfunction()

# Makes NAME_tests of the files in FOLDERS, takes those out of test_sources, and lists them in NAME_tests.files for
# scripts/test. Each of RUNS is LABEL:SHARDS, and the target LABEL_tests builds every program of that run. With MYSQL,
# the main run has one more process, for the tests on MySQL.
function(freshet_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg MYSQL COST "FOLDERS;RUNS")
  list(JOIN arg_FOLDERS | folders)
  set(sources ${test_sources})
  list(FILTER sources INCLUDE REGEX "^(${folders})/")
  list(REMOVE_ITEM test_sources ${sources})
  set(test_sources ${test_sources} PARENT_SCOPE)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support)
  add_dependencies(${name}_tests freshet_binary)
  freshet_warnings(${name}_tests)
  list(JOIN sources "\n" lines)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}_tests.files "${lines}\n")

  list(TRANSFORM arg_RUNS REPLACE ":.*" "" OUTPUT_VARIABLE labels)
  list(TRANSFORM arg_RUNS REPLACE ".*:" "" OUTPUT_VARIABLE counts)
  list(JOIN labels , runs)
  foreach(label shards IN ZIP_LISTS labels counts)
    if(NOT TARGET ${label}_tests)
      add_custom_target(${label}_tests)
    endif()
    add_dependencies(${label}_tests ${name}_tests)
    set(flags --runs=${runs} --label=${label})
    if(arg_MYSQL AND label STREQUAL asan)
      freshet_test_shards(${label}_${name}_on_mysql PROGRAM ${name} LABEL ${label} SHARDS 1 COST 4 FLAGS ${flags},on_mysql)
      list(APPEND flags --without=on_mysql)
    endif()
    if(shards GREATER 0)
      freshet_test_shards(${label}_${name} PROGRAM ${name} LABEL ${label} SHARDS ${shards} COST ${arg_COST} FLAGS ${flags})
    endif()
  endforeach()
endfunction()

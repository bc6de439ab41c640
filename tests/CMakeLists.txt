find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp fakes/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
  FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FRESHET_BINARY="$<TARGET_FILE:freshet_binary>"
  FRESHET_BUILD_DIR="${PROJECT_BINARY_DIR}" FRESHET_CMAKE="${CMAKE_COMMAND}" FRESHET_CXX="${CMAKE_CXX_COMPILER}"
  FRESHET_CXX_FLAGS="${CMAKE_CXX_FLAGS}")
target_link_libraries(test_support PUBLIC
  freshet::sql freshet_cli freshet_sandbox freshet_follower freshet_gateway freshet_mysql freshet_postgres freshet_redis freshet_net freshet_rules
  freshet_model freshet_base nlohmann_json::nlohmann_json GTest::gmock rapidcheck ZLIB::ZLIB)
freshet_warnings(test_support)

# Folders share a program, since each program takes ten seconds to compile for its headers alone. The last takes every
# folder that is left. A test's labels put it in runs (see support/labels.h), and a program fails if it has a test for a
# run that is not listed here.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER test_sources EXCLUDE REGEX "^(explorer|fakes|fuzz|support)/|/node_modules/")
freshet_test_program(chaos FOLDERS chaos COST 4 RUNS tsan:4 quick:1 soak:0)
freshet_test_program(core FOLDERS base config db layering model net rules COST 1 RUNS asan:1 quick:1)
freshet_test_program(gateway FOLDERS daemon derive explain gateway journal memo monitor write_behind COST 3 RUNS asan:3 tsan:2 redis8:2 quick:1 MYSQL)
freshet_test_program(library FOLDERS client follower reader redis COST 2 RUNS asan:2 tsan:2 quick:1)
freshet_test_program(mysql FOLDERS mysql COST 3 RUNS asan:1 tsan:1 quick:1 MYSQL)
freshet_test_program(postgres FOLDERS postgres COST 2 RUNS asan:6 tsan:5 quick:1)
freshet_test_program(tools FOLDERS [^/]+ COST 3 RUNS asan:2 quick:1 MYSQL)
target_link_libraries(postgres_tests PRIVATE PostgreSQL::PostgreSQL)

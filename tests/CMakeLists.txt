find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp fakes/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
  FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FRESHET_BINARY="$<TARGET_FILE:freshet_binary>"
  FRESHET_BUILD_DIR="${PROJECT_BINARY_DIR}" FRESHET_CMAKE="${CMAKE_COMMAND}" FRESHET_CXX="${CMAKE_CXX_COMPILER}"
  FRESHET_CXX_FLAGS="${CMAKE_CXX_FLAGS}")
target_link_libraries(test_support PUBLIC
  freshet::sql freshet_app freshet_sandbox freshet_follower freshet_gateway freshet_mysql freshet_postgres freshet_redis freshet_net freshet_rules
  freshet_protocol freshet_base nlohmann_json::nlohmann_json GTest::gmock rapidcheck ZLIB::ZLIB)
freshet_warnings(test_support)

# Each of these folders is a program.
foreach(name audit chaos gateway integration lab monitor mysql unit)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support)
  freshet_warnings(${name}_tests)
endforeach()
target_link_libraries(integration_tests PRIVATE PostgreSQL::PostgreSQL)
add_dependencies(audit_tests freshet_binary)
add_dependencies(chaos_tests freshet_binary)
add_dependencies(gateway_tests freshet_binary)
add_dependencies(integration_tests freshet_binary)
add_dependencies(monitor_tests freshet_binary)
add_dependencies(lab_tests freshet_binary)
add_dependencies(mysql_tests freshet_binary)

# scripts/test makes two runs, with different sanitizers and versions of PostgreSQL. The first has every test but two
# of the binlog's histories, two of the gateway's, and half of the ways in which each migration and case is played. The second has those, and
# once more what has threads or depends on PostgreSQL's version.
set(histories "*History.NoRead*/MariaDb:*History.NoRead*/MySql")
set(other_half "Migrations/*_with_trigger_stopped:Migrations/*_without_trigger_running:Cases/*_as_owner")
set(again "RoleTimeouts*:CatchUp*:ClusterStore*:EvictedWatermark*:Real/StoreContract*:History*:Caching*:Reading*:SqlDatabase*:*InvisibleCommit*:Recovery*:ColumnTypes*:Setup*:Identities*:SchemaChange*")
set(gateway_threads "*History.NoRead*/Postgres:*History.NoRead*/MariaDb")
set(gateway_again "AsRedis.Random*:AsRedis.NoCommand*:DefaultLevel*:CommandTable*:OnCluster.Plain*:RedisTls*:SlowLoad*:GatewayLevels*:GatewaySchema*:On/ReadThrough*/Postgres:On/Write*.Is*/Postgres:On/WriteThrough*/Postgres")
freshet_test_shards(mysql PROGRAM mysql LABEL first FILTER *MySql*-${histories} SHARDS 1 COST 4)
freshet_test_shards(long PROGRAM integration LABEL first FILTER Pagila*:History* SHARDS 1 COST 4)
freshet_test_shards(mariadb PROGRAM mysql LABEL first FILTER -*MySql*:${histories} SHARDS 1 COST 3)
freshet_test_shards(postgres PROGRAM integration LABEL first FILTER -Pagila*:History*:${other_half} SHARDS 8 COST 2)
freshet_test_shards(gateway PROGRAM gateway LABEL first FILTER -*MySql:${gateway_threads} SHARDS 2 COST 3)
freshet_test_shards(gateway_mysql PROGRAM gateway LABEL first FILTER *MySql SHARDS 1 COST 4)
freshet_test_shards(audit PROGRAM audit LABEL first FILTER * SHARDS 1 COST 3)
# Starting MySQL for its one test would take a quarter of the time.
freshet_test_shards(monitor PROGRAM monitor LABEL first FILTER -*MySql SHARDS 1 COST 3)
freshet_test_shards(lab PROGRAM lab LABEL first FILTER * SHARDS 1 COST 3)
freshet_test_shards(unit PROGRAM unit LABEL first FILTER * SHARDS 1 COST 1)
freshet_test_shards(binlog PROGRAM mysql LABEL second FILTER ${histories}:*Gate.Drops*MariaDb SHARDS 1 COST 3)
freshet_test_shards(gateway_again PROGRAM gateway LABEL second FILTER ${gateway_threads}:${gateway_again} SHARDS 1 COST 3)
freshet_test_shards(postgres_again PROGRAM integration LABEL second FILTER ${other_half}:${again} SHARDS 6 COST 2)
freshet_test_shards(monitor_again PROGRAM monitor LABEL second FILTER GatewayMetrics*:WatchMetrics*:*Health* SHARDS 1 COST 2)
# With the commands that only Redis 8 has.
freshet_test_shards(gateway_newest PROGRAM gateway LABEL newest FILTER AsRedis.NoCommand*:CommandTable* SHARDS 2 COST 1)
# A short seed of each fault. scripts/soak has the other combinations of faults and servers.
freshet_test_shards(chaos PROGRAM chaos LABEL second FILTER -*.MySql:*.MariaDb SHARDS 4 COST 4)

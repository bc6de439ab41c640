# Only what each fuzzer needs, since all of it is built once more, by clang.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB decoder CONFIGURE_DEPENDS ${src}/mysql/replication/binlog/*.cpp)
foreach(helper base/random base/text db/sql_lexer db/sql_template model/guard model/key_pattern model/record
    mysql/schema/column_type mysql/replication/statement mysql/client/syntax mysql/schema/table_name mysql/schema/sql_tokenizer)
  list(APPEND decoder ${src}/${helper}.cpp)
endforeach()

add_executable(binlog_fuzzer binlog_fuzzer.cpp ${decoder})
target_include_directories(binlog_fuzzer PRIVATE .. ${src} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(binlog_fuzzer PRIVATE
  fmt::fmt OpenSSL::Crypto PkgConfig::re2 PkgConfig::zstd ZLIB::ZLIB Boost::headers -fsanitize=fuzzer)

file(GLOB query_reader CONFIGURE_DEPENDS ${src}/mysql/analysis/*.cpp ${src}/derive/*.cpp)
list(FILTER query_reader EXCLUDE REGEX derived_rules)
foreach(helper base/random base/text db/sql_lexer db/sql_template model/guard model/key_pattern model/record
    rules/keys/key_template mysql/schema/column_type mysql/client/syntax mysql/schema/table_name mysql/schema/sql_tokenizer)
  list(APPEND query_reader ${src}/${helper}.cpp)
endforeach()
add_executable(mysql_query_fuzzer mysql_query_fuzzer.cpp ${query_reader})
set_target_properties(mysql_query_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(mysql_query_fuzzer PRIVATE .. ${src} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mysql_query_fuzzer PRIVATE fmt::fmt OpenSSL::Crypto PkgConfig::re2 Boost::headers -fsanitize=fuzzer)

add_executable(request_fuzzer request_fuzzer.cpp ${src}/redis/resp/request_parser.cpp ${src}/redis/resp/resp.cpp ${src}/base/text.cpp)
target_include_directories(request_fuzzer PRIVATE .. ${src} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(request_fuzzer PRIVATE fmt::fmt OpenSSL::Crypto Boost::headers -fsanitize=fuzzer)

add_executable(node_tree_fuzzer node_tree_fuzzer.cpp ${src}/postgres/analysis/node_tree.cpp ${src}/base/text.cpp)
target_include_directories(node_tree_fuzzer PRIVATE ${src} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(node_tree_fuzzer PRIVATE fmt::fmt OpenSSL::Crypto Boost::headers -fsanitize=fuzzer)

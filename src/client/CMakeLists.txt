# The two public libraries. They are shared and keep everything else to themselves, so a program that uses them needs
# none of Freshet's dependencies to build, and cannot come to rely on its insides.
function(freshet_library target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LINK")
  add_library(${target}_objects OBJECT ${arg_SOURCES})
  set_target_properties(${target}_objects PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(${target}_objects PRIVATE ${arg_LINK})
  freshet_warnings(${target}_objects)

  # The same code for the lab, so that the binary needs no library of Freshet's beside it.
  add_library(${target}_static STATIC $<TARGET_OBJECTS:${target}_objects>)
  target_link_libraries(${target}_static PRIVATE ${arg_LINK})

  add_library(${target} SHARED $<TARGET_OBJECTS:${target}_objects>)
  add_library(freshet::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH $ORIGIN)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE ${arg_LINK})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
endfunction()

add_library(freshet_client STATIC arguments.cpp)
target_link_libraries(freshet_client PUBLIC freshet_reader)
freshet_warnings(freshet_client)

freshet_library(freshet freshet SOURCES cache.cpp position.cpp strategies.cpp LINK freshet_client freshet_redis)
freshet_library(freshet_sql sql SOURCES sql/database.cpp LINK freshet_client freshet_drivers)
target_link_libraries(freshet_sql PUBLIC freshet)
target_link_libraries(freshet_sql_static PRIVATE freshet_static)

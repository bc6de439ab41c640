function(freshet_warnings target)
  # Options are structs with defaulted fields, so leaving a field out is the normal way to call.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> # g++ 12 reports it inside std::string (GCC bug 105329)
    $<$<BOOL:${FRESHET_WERROR}>:-Werror>)
endfunction()

# Turns a text file such as DIR/NAME.lua into the header "DIR/NAME.lua.h", which defines freshet::embedded::NAME_lua.
function(freshet_embed target file)
  file(READ ${file} text)
  if(file MATCHES "\\.lua$")
    # Redis hashes a script's whole text at each EVAL. Each line keeps its number, for Redis's errors.
    string(REGEX REPLACE "\n *(--[^\n]*)?" "\n" text "${text}")
  endif()
  file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR}/src ${file})
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${relative}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace freshet::embedded {
inline constexpr std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()

# Makes the folder src/NAME the static library freshet_NAME. Further arguments go to target_link_libraries.
function(freshet_module name)
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  file(GLOB_RECURSE scripts CONFIGURE_DEPENDS ${folder}/*.lua ${folder}/*.sql ${folder}/*.html ${folder}/*.css
    ${folder}/*.js ${folder}/*.py ${folder}/*.rb ${folder}/*.php)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(freshet_${name} STATIC ${sources})
  target_include_directories(freshet_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(freshet_${name} ${ARGN})
  # The shared libraries export none of a module's functions, so calls between them can be direct.
  target_compile_options(freshet_${name} PRIVATE -fno-semantic-interposition)
  freshet_warnings(freshet_${name})
  foreach(script IN LISTS scripts)
    freshet_embed(freshet_${name} ${script})
  endforeach()
endfunction()

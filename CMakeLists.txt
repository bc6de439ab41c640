cmake_minimum_required(VERSION 3.25)
project(freshet VERSION 0.1.0 DESCRIPTION "Keeps Redis consistent with a SQL database" LANGUAGES CXX)

option(FRESHET_TESTS "Build the tests" OFF)
option(FRESHET_BENCH "Build the benchmarks" OFF)
option(FRESHET_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/dependencies.cmake)
include(cmake/module.cmake)

add_subdirectory(src)
if(FRESHET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FRESHET_BENCH)
  add_subdirectory(bench)
endif()

cmake_minimum_required(VERSION 3.25)
project(freshet_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(freshet CONFIG REQUIRED)
endif()

add_executable(slow_reader slow_reader.cpp)
target_link_libraries(slow_reader PRIVATE freshet::freshet)

add_executable(prices prices.cpp)
target_link_libraries(prices PRIVATE freshet::sql)

cmake_minimum_required(VERSION 3.25)
project(boat VERSION 0.1.0 LANGUAGES CXX)

option(BOAT_ZOO "Build the zoo and the boat command" ${PROJECT_IS_TOP_LEVEL})
option(BOAT_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(BOAT_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(BOAT_WARNINGS_AS_ERRORS "Fail on compiler warnings" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(boat)
add_subdirectory(modules)

# A user's project. scripts/check-packages copies it out of the checkout and builds it in each way.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(BOAT_URL)
  include(FetchContent)
  FetchContent_Declare(boat GIT_REPOSITORY ${BOAT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(boat)
else()
  find_package(boat 0.2 REQUIRED COMPONENTS modules zoo)
  add_executable(with_modules with_modules.cpp)
  target_link_libraries(with_modules PRIVATE boat::modules)
  add_executable(with_zoo with_zoo.cpp)
  target_link_libraries(with_zoo PRIVATE boat::zoo)
  # Registers an encoder and a benchmark of its own.
  add_executable(own_benchmark own_benchmark.cpp)
  target_link_libraries(own_benchmark PRIVATE boat::zoo)
endif()

add_executable(with_boat with_boat.cpp)
target_link_libraries(with_boat PRIVATE boat::boat)

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Thrust REQUIRED CONFIG HINTS ${CUDAToolkit_LIBRARY_DIR}/cmake)
thrust_create_target(ThrustHost HOST CPP DEVICE CPP)

# The CUDA launches, compiled for Thrust's host back end.
add_library(boat_thrust_host OBJECT support/thrust_host.cpp)
boat_configure(boat_thrust_host)
target_include_directories(boat_thrust_host PRIVATE ${PROJECT_SOURCE_DIR} ../boat/include)
target_link_libraries(boat_thrust_host PRIVATE ThrustHost)

add_library(boat_test_support STATIC
  support/backends.cpp support/graph.cpp support/main.cpp support/process.cpp support/waits.cpp)
boat_configure(boat_test_support)
target_compile_options(boat_test_support PUBLIC -O1) # Halves the time to compile.
target_precompile_headers(boat_test_support PRIVATE
  <ATen/ATen.h> <torch/csrc/autograd/custom_function.h> <torch/library.h> <torch/nn/cloneable.h>
  <torch/nn/pimpl.h> <torch/optim/optimizer.h> <gmock/gmock.h>)
target_include_directories(boat_test_support PUBLIC . ${PROJECT_SOURCE_DIR})
target_compile_definitions(boat_test_support PUBLIC BOAT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(boat_test_support
  PUBLIC boat::modules GTest::gmock hwy::hwy PRIVATE boat_thrust_host)
if(BOAT_CUDA)
  set_source_files_properties(support/graph.cpp support/waits.cpp PROPERTIES
    COMPILE_DEFINITIONS BOAT_WITH_CUDA)
endif()

# One program for each library: starting LibTorch takes longer than most tests.
function(boat_add_tests library)
  list(TRANSFORM ARGN PREPEND ${library}/ OUTPUT_VARIABLE sources)
  add_executable(${library}_tests ${sources})
  boat_configure(${library}_tests)
  set_target_properties(${library}_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 8)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${library}_tests REUSE_FROM boat_test_support)
  endif()
  target_link_libraries(${library}_tests PRIVATE boat_test_support)
  add_test(NAME ${library} COMMAND ${library}_tests)
endfunction()

boat_add_tests(boat
  binarize_test.cpp binary_parameter_test.cpp bop_test.cpp budget_test.cpp checkpoint_test.cpp
  control_test.cpp flip_rule_test.cpp inertia_test.cpp launch_test.cpp layers_test.cpp noise_test.cpp
  optimizer_test.cpp pack_test.cpp packed_test.cpp step_test.cpp)

boat_add_tests(modules
  cnf_loss_test.cpp cnf_test.cpp collapse_test.cpp decode_test.cpp dimacs_test.cpp dnf_test.cpp
  logic_test.cpp proof_test.cpp refine_test.cpp rule_properties_test.cpp rule_set_test.cpp
  rule_text_test.cpp semhash_test.cpp)
target_link_libraries(modules_tests PRIVATE rapidcheck)

# The Python tests compare themselves with these.
add_executable(boat_twin python/twin.cpp)
boat_configure_with_torch(boat_twin)
target_link_libraries(boat_twin PRIVATE boat::modules)
if(BOAT_ZOO)
  add_executable(boat_zoo_twin python/zoo_twin.cpp)
  boat_configure_with_torch(boat_zoo_twin)
  target_link_libraries(boat_zoo_twin PRIVATE boat::zoo_train)
endif()

# scripts/check-neon compares its output with that of the same program on NEON.
add_executable(boat_digest neon/digest.cpp)
boat_configure(boat_digest)
target_include_directories(boat_digest PRIVATE ../boat/src ../boat/include)
target_link_libraries(boat_digest PRIVATE boat_packed_kernels hwy::hwy)

# Only scripts/check-packages and scripts/fuzz build these. Here they get compile commands, for the linter.
if(BOAT_ZOO)
  add_library(boat_consumer OBJECT EXCLUDE_FROM_ALL
    consumer/with_boat.cpp consumer/with_modules.cpp consumer/with_zoo.cpp fuzz/parsers.cpp)
  target_link_libraries(boat_consumer PRIVATE boat::zoo)
endif()

if(BOAT_ZOO)
  foreach(package Arrow fmt LibArchive Parquet PNG ZLIB)
    find_package(${package} REQUIRED)
  endforeach()
  boat_add_tests(zoo
    analysis_test.cpp binary_network_test.cpp cli_test.cpp constraints_test.cpp data_test.cpp
    download_test.cpp features_test.cpp files_test.cpp image_test.cpp kernels_test.cpp
    model_test.cpp readers_test.cpp real_data_test.cpp recipes_test.cpp run_test.cpp sample_files.cpp)
  target_link_libraries(zoo_tests
    PRIVATE boat::zoo LibArchive::LibArchive PNG::PNG ZLIB::ZLIB ${BOAT_MATIO})
  add_dependencies(zoo_tests boat_cli)
  # On its own, so that CTest shows it as skipped without BOAT_DATA.
  set_tests_properties(zoo PROPERTIES ENVIRONMENT GTEST_FILTER=-RealData.*)
  add_test(NAME real_data COMMAND zoo_tests --gtest_filter=RealData.*)
  set_tests_properties(real_data PROPERTIES SKIP_REGULAR_EXPRESSION "BOAT_DATA is not set")

  boat_add_tests(tables
    cells_test.cpp command_test.cpp databases.cpp export_test.cpp fit_test.cpp reader_test.cpp
    real_data_test.cpp requirements_test.cpp rule_file_test.cpp sql_test.cpp)
  target_link_libraries(tables_tests
    PRIVATE boat::zoo Arrow::arrow_shared fmt::fmt Parquet::parquet_shared ZLIB::ZLIB)
  set_source_files_properties(tables/export_test.cpp PROPERTIES
    COMPILE_DEFINITIONS "BOAT_COMPILER=\"${CMAKE_CXX_COMPILER}\"")
  add_dependencies(tables_tests boat_cli)
  set_tests_properties(tables PROPERTIES ENVIRONMENT GTEST_FILTER=-RealTables.*)
  add_test(NAME real_tables COMMAND tables_tests --gtest_filter=RealTables.*)
  set_tests_properties(real_tables PROPERTIES SKIP_REGULAR_EXPRESSION "BOAT_DATA is not set")
endif()

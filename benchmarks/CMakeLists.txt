find_package(benchmark REQUIRED)

add_executable(boat_bench
  ceilings.cpp cnf.cpp dnf.cpp inference.cpp main.cpp memory.cpp optimizer.cpp rules.cpp
  summary.cpp)
boat_configure_with_torch(boat_bench)
target_link_libraries(boat_bench PRIVATE boat::modules benchmark::benchmark hwy::hwy)

if(BOAT_ZOO)
  target_sources(boat_bench PRIVATE encoder.cpp epoch.cpp)
  target_link_libraries(boat_bench PRIVATE boat::zoo_tasks)
  set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS BOAT_WITH_ZOO)

  add_executable(boat_interfaces interfaces.cpp)
  boat_configure_with_torch(boat_interfaces)
  boat_optimize_lightly(boat_interfaces)
  target_link_libraries(boat_interfaces PRIVATE boat::zoo)

  find_package(CLI11 REQUIRED)
  find_package(fmt REQUIRED)
  add_executable(boat_compare
    compare/dnf.cpp compare/flip_rules.cpp compare/main.cpp compare/tasks.cpp)
  boat_configure_with_torch(boat_compare)
  target_link_libraries(boat_compare PRIVATE boat::zoo CLI11::CLI11 fmt::fmt)
endif()

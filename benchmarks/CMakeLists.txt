find_package(benchmark REQUIRED)

add_executable(boat_bench dnf.cpp main.cpp optimizer.cpp)
boat_configure_with_torch(boat_bench)
target_link_libraries(boat_bench PRIVATE boat::modules benchmark::benchmark)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(indicators REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# The zoo is several small libraries, so that a program links only what it uses.
function(boat_add_zoo_library part)
  list(TRANSFORM ARGN PREPEND src/${part}/ OUTPUT_VARIABLE sources)
  add_library(boat_zoo_${part} STATIC ${sources})
  add_library(boat::zoo_${part} ALIAS boat_zoo_${part})
  boat_configure_with_torch(boat_zoo_${part})
  target_include_directories(boat_zoo_${part} PUBLIC include PRIVATE src)
  target_link_libraries(boat_zoo_${part} PUBLIC boat::modules)
endfunction()

boat_add_zoo_library(models architecture.cpp encoders.cpp neural_dnf.cpp)

boat_add_zoo_library(data augment.cpp generators.cpp idx.cpp)
target_link_libraries(boat_zoo_data PRIVATE ZLIB::ZLIB)

boat_add_zoo_library(train files.cpp model_folder.cpp safetensors.cpp trainer.cpp)
target_link_libraries(boat_zoo_train PUBLIC boat_zoo_models nlohmann_json::nlohmann_json)

boat_add_zoo_library(tasks
  benchmark.cpp checkpoint.cpp dnf_task.cpp plan.cpp run.cpp run_folder.cpp score.cpp settings.cpp
  mnist.cpp synthetic.cpp xor2d.cpp)
target_link_libraries(boat_zoo_tasks PUBLIC boat_zoo_data boat_zoo_train PRIVATE fmt::fmt ZLIB::ZLIB)
add_library(boat::zoo ALIAS boat_zoo_tasks)

add_executable(boat_cli src/cli/main.cpp src/cli/progress.cpp src/cli/report.cpp src/cli/train.cpp)
boat_configure_with_torch(boat_cli)
set_target_properties(boat_cli PROPERTIES OUTPUT_NAME boat)
set_source_files_properties(src/cli/main.cpp PROPERTIES
  COMPILE_DEFINITIONS BOAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(boat_cli PRIVATE boat::zoo CLI11::CLI11 fmt::fmt indicators::indicators)

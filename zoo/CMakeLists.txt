# The zoo is several small libraries, so that a program links only what it uses. They are shared,
# so that it need not find what they depend on.
function(boat_add_zoo_library part folder)
  boat_add_library(boat_zoo_${part} zoo_${part} ${folder} ${ARGN})
  target_link_libraries(boat_zoo_${part} PUBLIC boat::modules)
endfunction()

# Adds boat::NAME, which has no code and stands for the libraries given.
function(boat_add_bundle name)
  add_library(boat_${name} INTERFACE)
  add_library(boat::${name} ALIAS boat_${name})
  target_link_libraries(boat_${name} INTERFACE ${ARGN})
  set_target_properties(boat_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY BOAT_LIBRARIES boat_${name})
endfunction()

boat_add_zoo_library(models src/models
  architecture.cpp baseline.cpp encoders.cpp layers.cpp neural_dnf.cpp pool.cpp registry.cpp
  resnet.cpp sudoku_networks.cpp)
boat_add_kernels(boat_zoo_models src/models pool.cpp)
target_link_libraries(boat_zoo_models PUBLIC nlohmann_json::nlohmann_json)

boat_add_zoo_library(train src/train
  description.cpp model_folder.cpp packed_encoder.cpp ready_models.cpp safetensors.cpp
  trained_model.cpp trainer.cpp)
target_link_libraries(boat_zoo_train PUBLIC boat_zoo_models PRIVATE ${CMAKE_DL_LIBS})

# The library finds the ready models from its own place, so the build has the installation's layout.
target_compile_definitions(boat_zoo_train PRIVATE
  BOAT_READY_MODELS="$<IF:$<BOOL:${BOAT_PYTHON}>,ready,../share/boat/ready>")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/boat)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ready ${PROJECT_BINARY_DIR}/share/boat/ready SYMBOLIC)

if(NOT BOAT_ZOO) # The Python package needs only the two libraries above.
  return()
endif()

foreach(package CLI11 CURL fmt indicators LibArchive libjpeg-turbo nlohmann_json OpenSSL PNG ZLIB)
  find_package(${package} REQUIRED)
endforeach()
find_library(BOAT_EXIF exif REQUIRED)
find_library(BOAT_MATIO matio REQUIRED)

boat_add_zoo_library(data src/data augment.cpp dataset.cpp generators.cpp idx.cpp)
boat_add_kernels(boat_zoo_data src/data warp.cpp)
target_link_libraries(boat_zoo_data PRIVATE ZLIB::ZLIB)

# The readers that need a library of their own.
boat_add_zoo_library(readers src/data/readers
  archive.cpp cifar.cpp concept_table.cpp cub.cpp download.cpp features.cpp hugging_face.cpp
  image.cpp image_decoders.cpp image_folder.cpp image_set.cpp mat.cpp official_files.cpp sudoku.cpp
  svhn.cpp text_files.cpp)
target_link_libraries(boat_zoo_readers PUBLIC boat_zoo_data PRIVATE boat_zoo_table_reader
  CURL::libcurl fmt::fmt LibArchive::LibArchive libjpeg-turbo::jpeg libjpeg-turbo::turbojpeg
  nlohmann_json::nlohmann_json OpenSSL::Crypto PNG::PNG ZLIB::ZLIB ${BOAT_EXIF} ${BOAT_MATIO})

boat_add_zoo_library(analysis src/analysis
  chart.cpp confusion.cpp corrections.cpp faithfulness.cpp figures.cpp html.cpp report.cpp
  rule_table.cpp)
target_link_libraries(boat_zoo_analysis
  PUBLIC boat_zoo_data boat_zoo_train PRIVATE boat_zoo_readers fmt::fmt OpenSSL::Crypto)

# The two kinds of task, the code that runs either, and the built-in benchmarks.
boat_add_zoo_library(tasks src/tasks
  baseline_task.cpp classifier_experiment.cpp classifier_recipes.cpp classifier_settings.cpp
  classifier_task.cpp constraint_task.cpp dnf_task.cpp evaluation.cpp score.cpp symbol_task.cpp)
target_sources(boat_zoo_tasks PRIVATE
  src/run/benchmark.cpp src/run/checkpoint.cpp src/run/history.cpp src/run/plan.cpp
  src/run/prediction.cpp src/run/run.cpp src/run/run_folder.cpp src/run/runner.cpp
  src/run/settings.cpp
  src/benchmarks/add2x2.cpp src/benchmarks/apply2x2.cpp src/benchmarks/binary_cifar10.cpp
  src/benchmarks/cifar10.cpp src/benchmarks/cub.cpp src/benchmarks/features.cpp
  src/benchmarks/images.cpp src/benchmarks/kmnist.cpp
  src/benchmarks/member.cpp src/benchmarks/mnist.cpp src/benchmarks/mnist_add.cpp
  src/benchmarks/shortest_path.cpp src/benchmarks/sudoku.cpp src/benchmarks/sums_to_odd.cpp
  src/benchmarks/svhn.cpp src/benchmarks/synthetic.cpp src/benchmarks/xor2d.cpp)
target_link_libraries(boat_zoo_tasks
  PUBLIC boat_zoo_analysis boat_zoo_readers PRIVATE fmt::fmt ZLIB::ZLIB)

boat_add_bundle(zoo_constraints boat_zoo_tasks)
boat_add_bundle(zoo boat_zoo_tasks boat_zoo_table_reader)

add_executable(boat_cli
  cli/benchmark_flags.cpp cli/check.cpp cli/main.cpp cli/output.cpp cli/progress.cpp
  cli/report.cpp cli/table_commands.cpp cli/table_fit.cpp cli/table_notes.cpp cli/table_use.cpp
  cli/train.cpp cli/use.cpp)
boat_configure_with_torch(boat_cli)
set_target_properties(boat_cli PROPERTIES OUTPUT_NAME boat)
target_compile_definitions(boat_cli PRIVATE BOAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(boat_cli PRIVATE boat::zoo CLI11::CLI11 fmt::fmt indicators::indicators)

foreach(target boat_zoo_analysis boat_cli)
  boat_optimize_lightly(${target})
endforeach()

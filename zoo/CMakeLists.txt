foreach(package
    Arrow CLI11 CURL fmt Iconv indicators LibArchive libjpeg-turbo nlohmann_json OpenSSL Parquet PNG ZLIB)
  find_package(${package} REQUIRED)
endforeach()
find_library(BOAT_EXIF exif REQUIRED)
find_library(BOAT_MATIO matio REQUIRED)

# The zoo is several small libraries, so that a program links only what it uses. They are shared,
# so that it need not find what they depend on.
function(boat_add_zoo_library part folder)
  list(TRANSFORM ARGN PREPEND src/${folder}/ OUTPUT_VARIABLE sources)
  boat_add_library(boat_zoo_${part} zoo_${part} ${sources})
  target_link_libraries(boat_zoo_${part} PUBLIC boat::modules)
endfunction()

boat_add_zoo_library(models models
  architecture.cpp baseline.cpp encoders.cpp neural_dnf.cpp pool.cpp resnet.cpp
  sudoku_networks.cpp)
boat_add_kernels(boat_zoo_models pool.cpp)

boat_add_zoo_library(data data augment.cpp dataset.cpp generators.cpp idx.cpp)
boat_add_kernels(boat_zoo_data warp.cpp)
target_link_libraries(boat_zoo_data PRIVATE ZLIB::ZLIB)

boat_add_zoo_library(train train
  files.cpp model_folder.cpp safetensors.cpp trained_model.cpp trainer.cpp)
target_link_libraries(boat_zoo_train PUBLIC boat_zoo_models nlohmann_json::nlohmann_json)

# The readers that need a library of their own.
boat_add_zoo_library(readers data
  archive.cpp cifar.cpp concept_table.cpp cub.cpp download.cpp hugging_face.cpp image.cpp
  image_decoders.cpp image_folder.cpp image_set.cpp mat.cpp official_files.cpp sudoku.cpp svhn.cpp
  text_files.cpp)
target_link_libraries(boat_zoo_readers PUBLIC boat_zoo_data PRIVATE boat_zoo_table_reader
  boat_zoo_train CURL::libcurl fmt::fmt LibArchive::LibArchive libjpeg-turbo::jpeg
  libjpeg-turbo::turbojpeg OpenSSL::Crypto PNG::PNG ZLIB::ZLIB ${BOAT_EXIF} ${BOAT_MATIO})

boat_add_zoo_library(analysis analysis
  chart.cpp corrections.cpp faithfulness.cpp figures.cpp report.cpp)
target_link_libraries(boat_zoo_analysis
  PUBLIC boat_zoo_data boat_zoo_train PRIVATE boat_zoo_readers fmt::fmt OpenSSL::Crypto)

boat_add_zoo_library(tasks tasks
  baseline_task.cpp benchmark.cpp checkpoint.cpp classifier_task.cpp dnf_task.cpp evaluation.cpp
  history.cpp plan.cpp request.cpp run.cpp run_folder.cpp runner.cpp score.cpp settings.cpp
  cub.cpp handwriting.cpp images.cpp recipes.cpp small_photos.cpp sums_to_odd.cpp synthetic.cpp
  xor2d.cpp)
target_link_libraries(boat_zoo_tasks
  PUBLIC boat_zoo_analysis boat_zoo_readers PRIVATE fmt::fmt ZLIB::ZLIB)

boat_add_zoo_library(constraints constraints
  model.cpp run.cpp symbol_task.cpp task.cpp
  addition.cpp apply2x2.cpp member.cpp shortest_path.cpp sudoku.cpp)
target_link_libraries(boat_zoo_constraints PUBLIC boat_zoo_tasks PRIVATE fmt::fmt)

add_subdirectory(src/tables)

boat_add_zoo_library(table_reader tables/reader
  layout.cpp parquet_source.cpp reader.cpp text_source.cpp text_stream.cpp)
target_link_libraries(boat_zoo_table_reader
  PUBLIC boat_zoo_tables PRIVATE Arrow::arrow_shared fmt::fmt Iconv::Iconv Parquet::parquet_shared)

add_library(boat_zoo INTERFACE)
add_library(boat::zoo ALIAS boat_zoo)
target_link_libraries(boat_zoo INTERFACE boat_zoo_constraints boat_zoo_table_reader)
set_target_properties(boat_zoo PROPERTIES EXPORT_NAME zoo)
set_property(GLOBAL APPEND PROPERTY BOAT_LIBRARIES boat_zoo)

add_executable(boat_cli
  src/cli/constraints.cpp src/cli/main.cpp src/cli/progress.cpp src/cli/report.cpp
  src/cli/table_commands.cpp src/cli/table_fit.cpp src/cli/table_notes.cpp src/cli/table_use.cpp
  src/cli/train.cpp src/cli/use.cpp)
boat_configure_with_torch(boat_cli)
target_include_directories(boat_cli PRIVATE src)
set_target_properties(boat_cli PROPERTIES OUTPUT_NAME boat)
set_source_files_properties(src/cli/main.cpp PROPERTIES
  COMPILE_DEFINITIONS BOAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(boat_cli PRIVATE boat::zoo CLI11::CLI11 fmt::fmt indicators::indicators)

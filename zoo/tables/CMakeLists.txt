# The table learner needs nothing else of the zoo, so the Python package builds it alone.
include(${PROJECT_SOURCE_DIR}/cmake/Utf8proc.cmake)
boat_add_library(boat_zoo_tables zoo_tables src
  atoms.cpp category_stats.cpp condition_index.cpp dnf_stage.cpp fit.cpp logic.cpp model.cpp
  records.cpp requirements.cpp rule_parser.cpp rule_printer.cpp scoring.cpp table.cpp
  telling_values.cpp tested_values.cpp thresholds.cpp tidy.cpp training_set.cpp
  cells/column_reader.cpp cells/dates.cpp cells/inference.cpp cells/numerals.cpp cells/roles.cpp
  cells/spellings.cpp
  export/c.cpp export/csv.cpp export/json.cpp export/sql.cpp export/sql_cells.cpp)
target_link_libraries(boat_zoo_tables
  PUBLIC boat::modules PRIVATE nlohmann_json::nlohmann_json utf8proc::utf8proc)

if(EXISTS ${TORCH_INSTALL_PREFIX}/include/fmt/format.h AND NOT BOAT_ZOO)
  # Pip's PyTorch brings fmt's headers, which hide the system's and would not match its library.
  target_compile_definitions(boat_zoo_tables PRIVATE FMT_HEADER_ONLY)
else()
  find_package(fmt REQUIRED)
  target_link_libraries(boat_zoo_tables
    PRIVATE $<IF:$<BOOL:${BOAT_PYTHON}>,fmt::fmt-header-only,fmt::fmt>)
endif()

if(BOAT_ZOO)
  foreach(package Arrow Iconv Parquet)
    find_package(${package} REQUIRED)
  endforeach()
  boat_add_library(boat_zoo_table_reader zoo_table_reader reader
    layout.cpp parquet_source.cpp reader.cpp text_source.cpp text_stream.cpp)
  target_link_libraries(boat_zoo_table_reader PUBLIC boat_zoo_tables
    PRIVATE Arrow::arrow_shared fmt::fmt Iconv::Iconv Parquet::parquet_shared)
endif()

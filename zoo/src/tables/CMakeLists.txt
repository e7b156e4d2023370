# Apart from the rest of the zoo, as the Python package builds it without their dependencies.
boat_add_library(boat_zoo_tables zoo_tables
  cells/column_reader.cpp cells/dates.cpp cells/inference.cpp cells/numerals.cpp cells/roles.cpp
  cells/spellings.cpp records.cpp table.cpp
  atoms.cpp category_stats.cpp dnf_stage.cpp fit.cpp scoring.cpp thresholds.cpp tidy.cpp
  training_set.cpp
  export/c.cpp export/csv.cpp export/json.cpp export/sql.cpp export/sql_cells.cpp model.cpp
  rule_parser.cpp rule_printer.cpp tested_values.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Utf8proc.cmake)
# Pip's PyTorch has fmt headers of its own, which would not match the system's library.
target_link_libraries(boat_zoo_tables PUBLIC boat::modules
  PRIVATE $<IF:$<BOOL:${BOAT_PYTHON}>,fmt::fmt-header-only,fmt::fmt> nlohmann_json::nlohmann_json
  utf8proc::utf8proc)

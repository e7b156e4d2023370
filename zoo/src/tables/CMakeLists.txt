# Apart from the rest of the zoo, as the Python package builds it without their dependencies.
boat_add_library(boat_zoo_tables zoo_tables
  atoms.cpp dnf_stage.cpp export.cpp fit.cpp model.cpp rule_parser.cpp rule_printer.cpp scoring.cpp
  table.cpp thresholds.cpp tidy.cpp training_set.cpp)
# Pip's PyTorch has fmt headers of its own, which would not match the system's library.
target_link_libraries(boat_zoo_tables PUBLIC boat::modules
  PRIVATE $<IF:$<BOOL:${BOAT_PYTHON}>,fmt::fmt-header-only,fmt::fmt> nlohmann_json::nlohmann_json)

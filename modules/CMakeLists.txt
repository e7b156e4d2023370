boat_add_library(boat_modules modules
  src/binarize.cpp
  src/bit_matrix.cpp
  src/clause_tables.cpp
  src/cnf.cpp
  src/cnf_loss.cpp
  src/conjunction.cpp
  src/diagnosis.cpp
  src/dimacs.cpp
  src/disjunction.cpp
  src/dnf.cpp
  src/dnf_loss.cpp
  src/layer.cpp
  src/reference.cpp
  src/refine/draft.cpp
  src/refine/refine.cpp
  src/refine/sample.cpp
  src/refine/search.cpp
  src/refine/terms.cpp
  src/revival.cpp
  src/rule_logic.cpp
  src/rule_parser.cpp
  src/rule_printer.cpp
  src/rule_set.cpp
  src/rule_syntax.cpp
  src/semhash.cpp)
boat_add_kernels(boat_modules cpu_clauses.cpp cuda.cu highway.cpp packed_bits.cpp popcount.cpp)
target_link_libraries(boat_modules PUBLIC boat)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT BOAT_INSTALL) # Built only if something links it.
  set_target_properties(boat_modules boat_modules_kernels PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

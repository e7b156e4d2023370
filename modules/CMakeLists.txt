include(${PROJECT_SOURCE_DIR}/cmake/Cadical.cmake)
boat_add_library(boat_modules modules src
  interrupt.cpp interruptible_loop.cpp reference.cpp
  cnf/binarize.cpp cnf/clause_tables.cpp cnf/cnf.cpp cnf/cnf_loss.cpp cnf/decode.cpp
  cnf/dimacs.cpp
  dnf/conjunction.cpp dnf/disjunction.cpp dnf/dnf.cpp dnf/dnf_loss.cpp dnf/layer.cpp
  dnf/matrix_form.cpp dnf/revival.cpp dnf/semhash.cpp
  rules/bit_matrix.cpp rules/diagnosis.cpp rules/rule_logic.cpp rules/rule_parser.cpp
  rules/rule_printer.cpp rules/rule_set.cpp rules/rule_syntax.cpp
  rules/proof/bans.cpp rules/proof/check.cpp rules/proof/circuit.cpp rules/proof/enforce.cpp
  rules/proof/families.cpp
  rules/refine/draft.cpp rules/refine/refine.cpp rules/refine/sample.cpp rules/refine/search.cpp
  rules/refine/terms.cpp
  sat/cheapest.cpp sat/solver.cpp)
boat_add_kernels(boat_modules src cpu_clauses.cpp cuda.cu highway.cpp packed_bits.cpp popcount.cpp)
target_link_libraries(boat_modules PUBLIC boat PRIVATE cadical::cadical)
# The search for rules takes a fifth longer unless its loops are vectorised.
target_compile_options(boat_modules PRIVATE $<$<CONFIG:Release>:-O3>)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT BOAT_INSTALL) # Built only if something links it.
  set_target_properties(boat_modules boat_modules_kernels PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <boat/modules/cnf.h>

/// @file
/// DIMACS CNF, the format of SAT solvers. docs/formats.md says what is accepted.

namespace boat::modules {
/// @addtogroup constraints
/// @{

/// Returns the formula, in which variable n is atom n - 1. Warns if the header's counts are off.
/// @param source What messages call the text, such as its file's name.
/// @throws c10::ValueError With the source, the line and the cause.
Cnf parse_dimacs(std::string_view text, const std::string& source = "dimacs");

/// Reads a formula from a DIMACS file, as parse_dimacs() does from text.
Cnf read_dimacs(const std::filesystem::path& file);

/// Reads a formula to prove. A file that lost its end would be easier to prove, so this refuses one
/// with fewer clauses than its header says, or with none that can fail.
Cnf read_requirement(const std::filesystem::path& file);

/// Returns DIMACS text, with the names in comments. From a formula of atoms alone, parse_dimacs()
/// gives back the same one. Guards and then conjunctions become further variables, each conjunction
/// with the clauses that define it.
std::string to_dimacs(const Cnf& cnf);

/// Writes that text under a temporary name, and renames it.
/// @throws c10::ValueError With the file's name and the cause, leaving any old file as it was.
void write_dimacs(const std::filesystem::path& file, const Cnf& cnf);

/// @}
}  // namespace boat::modules

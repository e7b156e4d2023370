#pragma once

#include <boat/zoo/tables/model.h>

namespace boat::cli {

/// Returns a column's type, and what limits its use.
std::string describe(const zoo::tables::Column& column);

/// Returns a sentence on each thing about a table that could make its rules a surprise.
std::vector<std::string> notes_on(const zoo::tables::Table& table, const std::string& target);

/// Returns one on each locked rule that loses some rows to a preferred class.
std::vector<std::string> notes_on_locks(const zoo::tables::Model& model,
                                        const zoo::tables::Table& table);

}  // namespace boat::cli

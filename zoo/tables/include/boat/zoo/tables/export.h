#pragma once

#include <boat/zoo/tables/model.h>

namespace boat::zoo::tables {
/// @addtogroup zoo_tables
/// @{

/// The database that a query is for. MySQL is not supported.
enum class Dialect : std::uint8_t {
  Portable,    ///< All three of the others.
  Sqlite,      ///< SQLite.
  DuckDb,      ///< DuckDB.
  PostgreSql,  ///< PostgreSQL.
};

/// Returns the dialect that is called `portable`, `sqlite`, `duckdb` or `postgresql`.
/// @throws c10::ValueError For any other name.
Dialect parse_dialect(std::string_view name);

/// Returns one SELECT of all columns of `table`, and `prediction`. A dot parts a schema's name from
/// the table's. It starts with the sql_notes(), as comments.
/// @throws c10::ValueError If the dialect cannot give the answers of Model::predict().
std::string to_sql(const Model& model, const std::string& table,
                   Dialect dialect = Dialect::Portable);

/// Returns a sentence on each thing that the query needs of its table.
std::vector<std::string> sql_notes(const Model& model);

/// Returns a C99 header with `struct NAME_row` and `NAME_predict`. Other characters in `name` than
/// letters and digits become underscores.
std::string to_c(const Model& model, const std::string& name);

/// Returns a sentence on each column in which the header matches fewer spellings than BOAT does.
std::vector<std::string> c_notes(const Model& model);

/// Returns the model as JSON text; docs/formats.md describes it.
std::string to_json(const Model& model);

/// Returns text as a cell of a CSV file. What a spreadsheet would run as a formula gets a leading
/// apostrophe; numbers do not.
std::string csv_cell(std::string_view text);

/// Does the same with a space for the apostrophe, so that read_table() gets the text back.
std::string readable_cell(std::string_view text);

/// @}
}  // namespace boat::zoo::tables

#pragma once

#include <memory>
#include <optional>

#include <boat/zoo/tables/export.h>
#include "support/process.h"

namespace boat::test {

/// A real database, whose programs are in `$BOAT_DATABASES` or else on the PATH. For PostgreSQL it
/// starts a server in a temporary folder, which listens only on a socket there.
class Database {
 public:
  explicit Database(zoo::tables::Dialect dialect);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// Returns whether the tests should use it: it is installed, or `$BOAT_DATABASES` promises so.
  static bool is_expected(zoo::tables::Dialect dialect);

  /// Runs a script in an empty database, and prints each value of a result as a line.
  [[nodiscard]] Outcome run(const std::string& script, const std::filesystem::path& folder) const;

  /// Returns SQL for the bytes of a text in hexadecimal, which no label can break.
  [[nodiscard]] std::string hex_of(const std::string& expression) const;

  /// Returns the commands that import a CSV file with a header into a table, as text.
  /// @param names The columns, each in quotes.
  [[nodiscard]] std::string import_as_text(const std::string& file, const std::string& table,
                                           const std::vector<std::string>& names) const;

 private:
  void start_server();

  zoo::tables::Dialect dialect_;
  ScratchFolder folder_;
  std::optional<Process> server_;
};

}  // namespace boat::test

#include "databases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include <boat/detail/files.h>

namespace boat::test {
namespace {

namespace fs = std::filesystem;
using zoo::tables::Dialect;
using Command = std::vector<std::string>;

/// Runs a command whose first word may have to be found on the PATH.
Outcome run_command(Command command, const fs::path& folder = ".") {
  command.insert(command.begin(), "/usr/bin/env");
  return Process(command, folder).wait();
}

std::string program(const std::string& name) {
  const char* folder = std::getenv("BOAT_DATABASES");
  return folder != nullptr ? (fs::path(folder) / name).string() : name;
}

/// PostgreSQL does not run as root, so root hands it to the user nobody.
Command unprivileged(const Command& command) {
  Command all{"/usr/bin/env"};
  if (geteuid() == 0)
    all.insert(all.end(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
  all.insert(all.end(), command.begin(), command.end());
  return all;
}

}  // namespace

bool Database::is_expected(Dialect dialect) {
  constexpr std::array kPrograms{"", "sqlite3", "duckdb", "initdb"};
  return std::getenv("BOAT_DATABASES") != nullptr ||
         run_command({kPrograms.at(static_cast<int>(dialect)), "--version"}).status == 0;
}

Database::Database(Dialect dialect) : dialect_(dialect) {
  if (dialect == Dialect::PostgreSql) start_server();
}

Database::~Database() {
  if (!server_) return;
  server_->send(SIGINT);
  server_->wait();
}

void Database::start_server() {
  if (geteuid() == 0) TORCH_CHECK(chown(folder_.path().c_str(), 65534, 65534) == 0);
  auto programs = fs::path(program("initdb")).parent_path();
  if (run_command(unprivileged({programs / "initdb", "--version"}), folder_.path()).status != 0) {
    // The environment lies where only root may look, such as under its home.
    run_command({"cp", "-a", programs.parent_path(), folder_ / "environment"});
    programs = folder_.path() / "environment/bin";
  }
  const auto made = run_command(
      unprivileged({programs / "initdb", "--pgdata=data", "--username=boat", "--auth=trust",
                    "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"}),
      folder_.path());
  TORCH_CHECK(made.status == 0, "initdb failed: ", made.errors);
  server_.emplace(unprivileged({programs / "postgres", "-D", "data", "-k", folder_.path(), "-c",
                                "listen_addresses=", "-F"}),
                  folder_.path());
  for (int tries = 0; run_command({program("pg_isready"), "--host", folder_.path()}).status != 0;
       ++tries) {
    TORCH_CHECK(tries < 600, "PostgreSQL did not start");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Outcome Database::run(const std::string& script, const fs::path& folder) const {
  const auto file = folder / "script.sql";
  detail::write_file(file, server_ ? "BEGIN;\n" + script + "\nROLLBACK;\n" : script);
  if (server_) {
    return run_command({program("psql"), "--host", folder_.path(), "--username=boat", "--no-psqlrc",
                        "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", "--file",
                        file, "dbname=postgres client_encoding=UTF8"},
                       folder);
  }
  return run_command({program(dialect_ == Dialect::Sqlite ? "sqlite3" : "duckdb"), "-bail", "-list",
                      "-noheader", ":memory:", ".read script.sql"},
                     folder);
}

std::string Database::hex_of(const std::string& expression) const {
  if (!server_) return "hex(" + expression + ")";
  return "upper(encode(convert_to(" + expression + ", 'UTF8'), 'hex'))";
}

std::string Database::import_as_text(const std::string& file, const std::string& table,
                                     const std::vector<std::string>& names) const {
  auto script = fmt::format("CREATE TABLE imported ({} TEXT);\n", fmt::join(names, " TEXT, "));
  if (dialect_ == Dialect::Sqlite) script += ".import --csv --skip 1 " + file + " imported\n";
  if (dialect_ == Dialect::DuckDb)
    script += "COPY imported FROM '" + file + "' (HEADER, AUTO_DETECT false, ESCAPE '\"');\n";
  if (server_) script += "\\copy imported FROM '" + file + "' (FORMAT csv, HEADER)\n";
  return script + "ALTER TABLE imported RENAME TO " + table + ";\n";
}

}  // namespace boat::test

// A libFuzzer target for the parser that $BOAT_PARSER names. Any input may be refused with an
// error; one that is accepted must print as text that reads back the same.

#include <ATen/ATen.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <ranges>

#include <boat/detail/safetensors.h>
#include <boat/modules/dimacs.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/data/idx.h>
#include <boat/zoo/tables/cells.h>
#include <boat/zoo/tables/rule_file.h>

namespace {

namespace modules = boat::modules;
namespace tables = boat::zoo::tables;

void require(bool holds, std::string_view text) {
  if (holds) return;
  std::cerr << "This does not read back the same:\n" << text << '\n';
  std::abort();
}

/// Returns the result, or nothing if the input is refused with an `Error`.
template <typename Error = c10::ValueError>
auto unless_refused(const auto& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void fuzz_rules(std::string_view input) {
  const auto rules = unless_refused([&] { return modules::parse_rules(input); });
  if (!rules) return;
  const auto text = to_text(*rules);
  require(to_text(modules::parse_rules(text)) == text, text);
}

void fuzz_table_rules(std::string_view input) {
  const auto model = unless_refused([&] { return tables::parse_model(input); });
  if (!model) return;
  const auto text = to_text(*model);
  require(tables::parse_model(text) == *model, text);
}

void fuzz_dimacs(std::string_view input) {
  const auto cnf = unless_refused([&] { return modules::parse_dimacs(input); });
  if (!cnf) return;
  const auto text = to_dimacs(*cnf);
  require(to_dimacs(modules::parse_dimacs(text)) == text, text);
}

void fuzz_safetensors(std::string_view input) {
  using boat::detail::parse_safetensors;
  const auto contents =
      unless_refused<std::exception>([&] { return parse_safetensors(std::string(input)); });
  if (!contents) return;
  const auto bytes = serialize_safetensors(*contents);
  require(serialize_safetensors(parse_safetensors(bytes)) == bytes, bytes);
}

void fuzz_idx(std::string_view input) {
  static const int file = memfd_create("input", 0);
  TORCH_CHECK(ftruncate(file, 0) == 0 &&
              pwrite(file, input.data(), input.size(), 0) == std::ssize(input));
  unless_refused([&] { return boat::zoo::read_idx(c10::str("/dev/fd/", file)); });
}

/// Each line is a cell.
void fuzz_cells(std::string_view input) {
  std::vector<std::string_view> cells;
  for (const auto line : std::views::split(input, '\n'))
    cells.push_back(tables::trimmed({line.begin(), line.end()}));
  using tables::Type;
  for (const auto type : std::array<std::optional<Type>, 5>{
           {{}, Type::Number, Type::Boolean, Type::Date, Type::Time}}) {
    const auto reading = unless_refused([&] { return tables::infer_column("x", cells, {}, type); });
    if (!reading) continue;
    auto column = reading->column;
    column.notation = tables::Notation::Usual;  // That of text_of(), whatever the cells had.
    require(column.values.size() == cells.size(), input);
    for (const double value : column.values) {
      const auto text = column.text_of(value);
      const std::string_view cell = text;
      const tables::Table again{{tables::ColumnReader(column, {}).read({&cell, 1}).column}};
      const double read = values_of(column, again)[0];
      require(read == value || (std::isnan(read) && std::isnan(value)), text);
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const std::map<std::string, void (*)(std::string_view)> parsers{
      {"rules", fuzz_rules},   {"table_rules", fuzz_table_rules},
      {"dimacs", fuzz_dimacs}, {"safetensors", fuzz_safetensors},
      {"idx", fuzz_idx},       {"cells", fuzz_cells}};
  static const char* const name = std::getenv("BOAT_PARSER");
  parsers.at(name != nullptr ? name : "")({data, size});
  return 0;
}

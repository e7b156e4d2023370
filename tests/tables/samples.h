#pragma once

#include <random>

#include <boat/detail/files.h>
#include <boat/zoo/tables/reader.h>
#include <boat/zoo/tables/rule_file.h>
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {

namespace tables = zoo::tables;
using Words = std::vector<std::string>;

/// Rules that a person might have written for loans().
inline constexpr const char* kLoanRules = R"(boat table rules 2
target: loan
classes: granted, refused
number age
number income
category job: clerk, cook, nurse, pilot, welder
when several fire: prefer granted, refused
when none fires: class refused
if 30 < age <= 50 and income > 2500 then granted
if job in {nurse, pilot} then granted
)";

inline Words predictions(const tables::Model& model, const tables::Table& table) {
  Words answers;
  for (const auto& decision : model.predict(table))
    answers.push_back(model.target.categories[decision.label]);
  return answers;
}

inline Words cells(const tables::Column& column) {
  Words texts;
  for (std::int64_t row = 0; row < std::ssize(column.values); ++row)
    texts.push_back(column.text(row));
  return texts;
}

/// Returns a table whose labels follow #kLoanRules. A tenth of the incomes are missing.
inline tables::Table loans(std::size_t rows, std::uint32_t seed = 1) {
  std::mt19937 random(seed);
  const Words kinds{"clerk", "cook", "nurse", "pilot", "welder"};
  std::vector<double> ages(rows);
  std::vector<double> incomes(rows);
  Words jobs(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    ages[row] = static_cast<double>(18 + random() % 50);
    incomes[row] =
        random() % 10 == 0 ? tables::kMissing : 250.25 + 500.0 * static_cast<double>(random() % 12);
    jobs[row] = kinds[random() % kinds.size()];
  }
  tables::Table table{{tables::numbers("age", ages), tables::numbers("income", incomes),
                       tables::categories("job", jobs)}};
  table.columns.push_back(
      tables::categories("loan", predictions(tables::parse_model(kLoanRules), table)));
  return table;
}

/// Returns a table as CSV, with every cell in quotes if `quoted`.
inline std::string csv_of(const tables::Table& table, bool quoted = false) {
  std::string text;
  for (std::int64_t row = -1; row < table.rows(); ++row) {
    for (const auto& column : table.columns) {
      if (quoted) text += '"';
      for (const char byte : row < 0 ? column.name : column.text(row))
        text.append(byte == '"' ? 2 : 1, byte);
      text += quoted ? "\"," : ",";
    }
    text.back() = '\n';
  }
  return text;
}

inline std::string replaced(std::string text, std::string_view part, std::string_view by) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size()) {
    text.replace(at, part.size(), by);
  }
  return text;
}

/// Decodes lines of hexadecimal digits, in which a program has printed labels of any kind.
inline Words from_hex_lines(const std::string& lines) {
  Words texts(1);
  for (std::size_t at = 0; at < lines.size(); at += lines[at] == '\n' ? 1 : 2) {
    if (lines[at] == '\n') {
      texts.emplace_back();
    } else {
      texts.back() += static_cast<char>(std::stoi(lines.substr(at, 2), nullptr, 16));
    }
  }
  texts.pop_back();
  return texts;
}

/// A test with a folder for its files.
class WithFiles : public testing::Test {
 protected:
  std::string write(const std::string& name, std::string_view bytes) {
    detail::write_file(folder / name, bytes);
    return folder / name;
  }

  [[nodiscard]] Outcome run(const Words& command) const {
    return Process(command, folder.path()).wait();
  }

  ScratchFolder folder;
};

}  // namespace boat::test

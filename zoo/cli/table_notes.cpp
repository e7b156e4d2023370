#include "table_notes.h"

#include <fmt/format.h>

#include <algorithm>

#include <boat/zoo/tables/fit.h>

namespace boat::cli {
namespace {

namespace tables = zoo::tables;
using Notes = std::vector<std::string>;

constexpr std::int64_t kLeastRowsToJudge = 20;

std::int64_t count_missing(const tables::Column& column) {
  return std::ranges::count_if(column.values, [](double value) { return std::isnan(value); });
}

void note_spellings(const tables::Column& target, Notes& notes) {
  std::map<std::string, std::string> by_word;
  for (const auto& label : target.categories) {
    auto word = label.substr(0, label.find_last_not_of('.') + 1);
    std::ranges::transform(word, word.begin(),
                           [](unsigned char byte) { return std::tolower(byte); });
    if (const auto [first, is_new] = by_word.emplace(word, label); !is_new) {
      notes.push_back(fmt::format("The labels '{}' and '{}' look alike, but count as two classes.",
                                  first->second, label));
      return;
    }
  }
}

}  // namespace

std::string describe(const tables::Column& column) {
  const auto missing = count_missing(column);
  if (missing == std::ssize(column.values)) return "empty, and of no use";
  std::string text(type_name(column.type));
  if (std::ranges::count(column.values, column.values.front()) == std::ssize(column.values))
    return text + ", constant and of no use";
  if (column.type == tables::Type::Category)
    text += fmt::format(", {} values", column.categories.size());
  return missing == 0 ? text : fmt::format("{}, {} missing", text, missing);
}

Notes notes_on(const tables::Table& table, const std::string& target) {
  Notes notes;
  const auto& labels = table[target];
  if (const auto unlabelled = count_missing(labels); unlabelled > 0) {
    notes.push_back(
        fmt::format("Rows without a label are left out: {} of {}.", unlabelled, table.rows()));
  }
  if (labels.categories.size() == 1) {
    notes.push_back(
        fmt::format("Every label is '{}', so there is nothing to learn.", labels.categories[0]));
  }
  if (!labels.exact) note_spellings(labels, notes);
  if (table.rows() >= kLeastRowsToJudge &&
      std::ranges::count(labels.values, labels.values.back()) == 1) {
    notes.push_back(
        fmt::format("Only the last row has the label '{}'. If it holds totals, remove it.",
                    labels.text(table.rows() - 1)));
  }
  if (table.rows() > tables::kRowsToLearnFrom) {
    notes.push_back(
        fmt::format("The rules are learned from a sample of about {} rows, and measured on all.",
                    tables::kRowsToLearnFrom));
  }
  return notes;
}

Notes notes_on_locks(const tables::Model& model, const tables::Table& table) {
  Notes notes;
  auto alone = model;
  for (std::size_t index = 0; index < model.rules.size(); ++index) {
    const auto& rule = model.rules[index];
    if (!rule.locked) continue;
    alone.rules = {rule};
    if (const auto lost = alone.measure(table).front().rows - rule.record->rows; lost > 0) {
      notes.push_back(
          fmt::format("On {} rows a preferred class wins over the locked rule {}. To stop that, "
                      "put its class first after 'prefer'.",
                      lost, index + 1));
    }
  }
  return notes;
}

}  // namespace boat::cli

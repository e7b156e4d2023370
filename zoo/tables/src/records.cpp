#include "records.h"

#include <fmt/format.h>

#include <algorithm>

#include <boat/zoo/tables/rule_file.h>
#include "rule_format.h"

namespace boat::zoo::tables {
namespace {

/// The top 24 bits of FNV-1a.
std::uint32_t hash_of(std::string_view text) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619;
  return hash >> 8;
}

/// A rule's figures depend on itself and on the rules of the preferred classes, in any order. The
/// default's stand for the whole model, so that any edit shows somewhere.
std::vector<std::uint32_t> record_hashes(const Model& model) {
  std::vector<std::uint32_t> hashes;
  std::vector<std::uint64_t> of_class(model.target.categories.size());
  for (const auto& rule : model.rules) {
    auto text = to_text(model, rule);
    for (const auto& each : rule.conditions) text += model.fields[each.field].exact ? "=" : "~";
    of_class.at(rule.label) += hashes.emplace_back(hash_of(text));
  }
  std::uint64_t sum = 0;
  for (const auto label : model.preference) sum += std::exchange(of_class.at(label), sum);
  for (std::size_t i = 0; i < hashes.size(); ++i)
    hashes[i] = hash_of(fmt::format("{} {}", hashes[i], of_class[model.rules[i].label]));
  hashes.push_back(
      hash_of(fmt::format("{}{} {} {}", declarations_text(model), preference_text(model),
                          class_text(model, model.default_class), sum)));
  return hashes;
}

/// Version 1 hashed only a record's own rule or class. So where a rule shows an edit, just the
/// first class's records are sure to hold; and where the preference is not the rules' order, none
/// are.
void drop_stale_in_version_1(const Model& model, std::vector<std::optional<StatedRecord>>& stated) {
  if (stated.back() && stated.back()->hash != hash_of(class_text(model, model.default_class)))
    stated.back().reset();
  std::vector<std::ptrdiff_t> ranks;
  for (std::size_t i = 0; i < model.rules.size(); ++i) {
    const auto& rule = model.rules[i];
    if (stated[i] && stated[i]->hash != hash_of(to_text(model, rule))) stated[i].reset();
    if (stated[i])
      ranks.push_back(std::ranges::find(model.preference, rule.label) - model.preference.begin());
  }
  if (ranks.size() < model.rules.size()) stated.back().reset();
  const bool is_in_order = std::ranges::is_sorted(ranks);
  for (std::size_t i = 0; i < model.rules.size(); ++i) {
    const bool is_first = model.rules[i].label == model.preference.front();
    if (!is_in_order || (ranks.size() < model.rules.size() && !is_first)) stated[i].reset();
  }
}

std::string figures_text(const Model& model, const Record& record) {
  auto text = fmt::format("covers {}, precision {:.3f}", record.rows, record.precision);
  for (const auto& [label, rows] : record.errors)
    text += fmt::format(", {} {}", rows, class_text(model, label));
  return text;
}

}  // namespace

std::vector<std::string> record_comments(const Model& model) {
  const auto hashes = record_hashes(model);
  std::vector<std::string> comments(hashes.size());
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    const auto& record = i < model.rules.size() ? model.rules[i].record : model.default_record;
    if (!record) continue;
    const auto figures = figures_text(model, *record);
    comments[i] = fmt::format("# {} [{:06x}]", figures, hashes[i] ^ hash_of(figures));
  }
  return comments;
}

std::optional<StatedRecord> read_record(modules::syntax::Line line,
                                        const modules::syntax::Names& classes) {
  const auto number = [&](double most) {
    const double value = as_number(line.word()).value_or(-1);
    if (value < 0 || value > most) line.fail("not a record");
    return value;
  };
  if (!line.accept("#") || !line.accept("covers")) return std::nullopt;
  try {
    StatedRecord stated{{static_cast<std::int64_t>(number(1e15))}};
    line.expect({",", "precision"});
    stated.record.precision = std::round(1000 * number(1)) / 1000;
    while (line.accept(",")) {
      const auto rows = static_cast<std::int64_t>(number(1e15));
      stated.record.errors[classes.read(line)] = rows;
    }
    line.expect({"["});
    const auto digits = line.word();
    std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), stated.hash,
                    16);
    return stated;
  } catch (const c10::ValueError&) {
    return std::nullopt;  // It is a person's comment that only starts alike.
  }
}

void keep_fresh_records(Model& model, std::vector<std::optional<StatedRecord>> stated,
                        int version) {
  if (version == 1) drop_stale_in_version_1(model, stated);
  const auto hashes = record_hashes(model);
  for (std::size_t i = 0; i < stated.size(); ++i) {
    if (!stated[i]) continue;
    if (version > 1 &&
        stated[i]->hash != (hashes[i] ^ hash_of(figures_text(model, stated[i]->record))))
      continue;
    (i < model.rules.size() ? model.rules[i].record : model.default_record) = stated[i]->record;
  }
}

}  // namespace boat::zoo::tables

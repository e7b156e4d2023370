#pragma once

#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/tables/model.h>

/// The comments in a rule file that hold records. Each ends in a hash of all that its figures
/// depend on, by which the parser sees that an edit has made them stale.
namespace boat::zoo::tables {

/// A record as a file gives it.
struct StatedRecord {
  Record record;
  std::uint32_t hash = 0;
};

/// Returns the comment on each rule and, last, on the default. It is empty without a record.
std::vector<std::string> record_comments(const Model& model);

/// Returns the record in the comment at the end of a line, if it has one.
std::optional<StatedRecord> read_record(modules::syntax::Line line,
                                        const modules::syntax::Names& classes);

/// Gives a model those of its file's records that still hold.
/// @param stated One for each rule and, last, for the default.
void keep_fresh_records(Model& model, std::vector<std::optional<StatedRecord>> stated, int version);

}  // namespace boat::zoo::tables

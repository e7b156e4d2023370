#include <boat/zoo/tables/reader.h>

#include <arrow/buffer.h>
#include <arrow/io/file.h>

#include <algorithm>

#include <boat/modules/detail/rule_syntax.h>
#include <boat/zoo/train/errors.h>
#include "inference.h"
#include "source.h"
#include "tables/category_coder.h"

namespace boat::zoo::tables {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<Source> open(const fs::path& path, const std::vector<std::string>& wanted,
                             std::optional<char> decimal_mark) {
  TORCH_CHECK_VALUE(decimal_mark.value_or('.') == '.' || decimal_mark == ',',
                    "the decimal mark must be a point or a comma");
  TORCH_CHECK_VALUE(fs::exists(path), "there is no such file");
  TORCH_CHECK_VALUE(fs::is_regular_file(path), "it must be a file, and not a folder or a pipe");
  const File file = checked(arrow::io::ReadableFile::Open(path.string()));
  const auto start = checked(file->ReadAt(0, 5))->ToString();
  const bool is_parquet = start == "PAR1\x15";  // A column may be called PAR1.
  auto source = is_parquet ? open_parquet(file) : open_text(file, wanted, decimal_mark);
  TORCH_CHECK_VALUE(std::ssize(source->names) <= kMostColumns, "it has ", source->names.size(),
                    " columns, and the limit is ", kMostColumns);
  return source;
}

int find_column(const Source& source, const std::string& name) {
  const auto& names = source.names;
  const auto found = std::ranges::find(names, name);
  TORCH_CHECK_VALUE(found != names.end(), "it has no column '", name, "'.",
                    modules::syntax::suggestion(name, names));
  return static_cast<int>(found - names.begin());
}

int find_only_column(const Source& source, const std::string& name) {
  const int index = find_column(source, name);
  TORCH_CHECK_VALUE(std::count(source.names.begin() + index, source.names.end(), name) == 1,
                    "it has several columns called '", name, "'");
  return index;
}

/// Turns a column's cells into values.
class Builder {
 public:
  explicit Builder(const Field& field) : column_{{field.name, field.type}} {}

  void reserve(std::int64_t rows) { column_.values.reserve(rows); }

  void add(const Cells& cells, std::size_t index, const Numerals& numerals) {
    cells.for_each(index, [&](std::string_view cell, std::int64_t row) {
      column_.values.push_back(column_.type == Type::Number ? number(cell, row, numerals)
                                                            : coder_.code(cell));
    });
  }

  [[nodiscard]] std::int64_t unreadable() const { return unreadable_; }
  [[nodiscard]] bool is_surely_identifier() const {
    return tables::is_surely_identifier(coder_.size(), std::ssize(column_.values));
  }

  Column finish() {
    if (column_.type == Type::Category) coder_.finish(column_);
    return std::move(column_);
  }

 private:
  double number(std::string_view cell, std::int64_t row, const Numerals& numerals) {
    if (const auto value = numerals.read(cell)) return *value;
    if (is_missing(cell)) return kMissing;
    if (modules::syntax::spells(cell, "true")) return 1;
    if (modules::syntax::spells(cell, "false")) return 0;
    const auto* trouble = Numerals::trouble_with(cell);
    TORCH_CHECK_VALUE(trouble == nullptr, "row ", row, ", column '", column_.name, "': '",
                      cell.substr(0, 40), "' ", trouble, ".");
    ++unreadable_;
    return kMissing;
  }

  Column column_;
  CategoryCoder coder_;
  std::int64_t unreadable_ = 0;
};

/// Reads a file twice: for the types, and for the values.
class WholeReader {
 public:
  WholeReader(const fs::path& file, const ReadOptions& options)
      : options_(&options),
        source_(open(file, std::vector(options.target.empty() ? 0 : 1, options.target),
                     options.decimal_mark)) {}

  Reading read() {
    choose_columns();
    const auto fields = find_types();
    std::vector<std::optional<Builder>> builders(fields.begin(), fields.end());
    for (auto& builder : builders) builder->reserve(rows_);
    source_->scan(columns_, [&](const Cells& cells) {
      for (std::size_t i = 0; i < builders.size(); ++i) {
        if (!builders[i]) continue;
        builders[i]->add(cells, i, source_->numerals[columns_[i]]);
        if (is_inferred(fields[i].name) && builders[i]->is_surely_identifier()) builders[i].reset();
      }
      return true;
    });
    const auto features = builders.size() - (options_->target.empty() ? 0 : 1);
    for (std::size_t i = 0; i < builders.size(); ++i)
      keep(fields[i].name, std::move(builders[i]), features == 1);
    return std::move(reading_);
  }

 private:
  [[nodiscard]] bool is_inferred(const std::string& name) const {
    return name != options_->target && !options_->types.contains(name);
  }

  void choose_columns() {
    const auto& [target, ignore, types, mark] = *options_;
    if (!target.empty()) find_column(*source_, target);
    for (const auto& name : ignore) find_column(*source_, name);
    for (const auto& [name, type] : types) find_column(*source_, name);
    TORCH_CHECK_VALUE(target.empty() || std::ranges::count(ignore, target) == 0,
                      "the target cannot be ignored");
    TORCH_CHECK_VALUE(!types.contains(target) || types.at(target) == Type::Category,
                      "the target must be a category: rules predict classes");
    for (std::size_t index = 0; index < source_->names.size(); ++index) {
      const auto& name = source_->names[index];
      if (name.empty()) {
        reading_.notes.push_back(c10::str("Column ", index + 1, " has no name, and is left out."));
      } else if (std::ranges::count(ignore, name) == 0) {
        columns_.push_back(find_only_column(*source_, name));
      }
    }
  }

  void check_size(double rows) const {
    TORCH_CHECK_VALUE(rows * static_cast<double>(columns_.size()) <= kMostCells,
                      "it is past the limit of ", kMostCells / 1'000'000,
                      " million cells. Use a sample of its rows, or fewer columns.");
  }

  std::vector<Field> find_types() {
    check_size(source_->likely_rows / 1.5);  // The first rows may be shorter than the rest.
    std::vector<Profile> profiles(columns_.size());
    source_->scan(columns_, [&](const Cells& cells) {
      rows_ += std::ssize(cells.rows);
      check_size(static_cast<double>(rows_));
      for (std::size_t i = 0; i < profiles.size(); ++i) {
        cells.for_each(i, [&](auto cell, auto row) {
          profiles[i].add(cell, row, source_->numerals[columns_[i]]);
        });
      }
      return true;
    });
    TORCH_CHECK_VALUE(rows_ > 0, "it has a header, but no rows");
    std::vector<Field> fields;
    for (std::size_t i = 0; i < profiles.size(); ++i) {
      const auto& name = source_->names[columns_[i]];
      if (options_->types.contains(name)) {
        fields.push_back({name, options_->types.at(name)});
      } else if (name == options_->target) {
        profiles[i].check_is_discrete(name);
        fields.push_back({name, Type::Category});
      } else {
        fields.push_back({name, profiles[i].type(name)});
      }
    }
    return fields;
  }

  void keep(const std::string& name, std::optional<Builder> builder, bool is_alone) {
    auto column = builder ? builder->finish() : Column();
    const bool is_spared = !is_inferred(name) || (is_alone && column.type == Type::Number);
    if (!builder || (!is_spared && is_identifier(column))) {
      reading_.notes.push_back(c10::str("The column '", name,
                                        "' looks like an identifier, and is left out. ",
                                        "Give it a --type to keep it."));
      return;
    }
    if (builder->unreadable() > 0) {
      reading_.notes.push_back(c10::str("In the column '", name, "', ", builder->unreadable(),
                                        " cells are not numbers, and count as missing."));
    }
    reading_.table.columns.push_back(std::move(column));
  }

  const ReadOptions* options_;
  std::unique_ptr<Source> source_;
  std::vector<int> columns_;
  std::int64_t rows_ = 0;
  Reading reading_;
};

Batch batch_of(const Cells& cells, const BatchOptions& options,
               std::span<const Numerals> numerals) {
  Batch batch{cells.first_row, std::ssize(cells.rows), {}};
  std::size_t index = 0;
  for (const auto& field : options.fields) {
    Builder builder(field);
    builder.add(cells, index, numerals[index]);
    ++index;
    batch.unreadable.push_back(builder.unreadable());
    batch.table.columns.push_back(builder.finish());
  }
  if (options.fields.empty()) {  // A table knows its rows by its columns.
    batch.table.columns.push_back(numbers("", std::vector(batch.rows, kMissing)));
  }
  for (; index < cells.columns.size(); ++index) {
    auto& kept = batch.kept.emplace_back();
    cells.for_each(index, [&](std::string_view cell, auto /*row*/) { kept.emplace_back(cell); });
  }
  return batch;
}

}  // namespace

Reading read_table(const fs::path& file, const ReadOptions& options) {
  return blaming(file, [&] { return WholeReader(file, options).read(); });
}

void for_each_batch(const fs::path& file, const BatchOptions& options,
                    const std::function<bool(const Batch&)>& visit) {
  std::vector<std::string> names;
  std::ranges::transform(options.fields, std::back_inserter(names), &Field::name);
  names.insert(names.end(), options.keep.begin(), options.keep.end());
  std::exception_ptr visitors;  // Its errors are not the file's.
  blaming(file, [&] {
    const auto source = open(file, names, options.decimal_mark);
    std::vector<int> columns;
    columns.reserve(names.size());
    for (const auto& name : names) columns.push_back(find_only_column(*source, name));
    std::vector<Numerals> numerals;
    numerals.reserve(columns.size());
    for (const int column : columns) numerals.push_back(source->numerals[column]);
    source->scan(columns, [&](const Cells& cells) {
      const auto batch = batch_of(cells, options, numerals);
      try {
        return visit(batch);
      } catch (...) {
        visitors = std::current_exception();
        return false;
      }
    });
  });
  if (visitors) std::rethrow_exception(visitors);
}

}  // namespace boat::zoo::tables

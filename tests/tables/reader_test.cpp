#include <arrow/array/util.h>
#include <arrow/builder.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>
#include <zlib.h>

#include <regex>

#include "samples.h"

namespace boat::test {
namespace {

using tables::Type;
using testing::ElementsAre;
using testing::HasSubstr;

class Reader : public WithFiles {
 protected:
  tables::Reading read(std::string_view bytes,
                       const tables::ReadOptions& options = {.target = "y"}) {
    return read_table(write("table.csv", bytes), options);
  }

  /// Checks that a file reads as #clean does, whole and in batches.
  void expect_clean(const std::string& file) const {
    const auto whole = tables::read_table(file, {.target = "loan"}).table;
    EXPECT_EQ(csv_of(whole), text);
    const std::vector<tables::Field> fields(clean.columns.begin(), clean.columns.end());
    for (std::size_t i = 0; i < fields.size(); ++i)
      EXPECT_EQ(whole.columns.at(i).type, fields[i].type);
    std::string streamed;
    tables::for_each_batch(file, {fields}, [&](const tables::Batch& batch) {
      streamed += csv_of(batch.table);
      return true;
    });
    EXPECT_EQ(streamed, text);
  }

  tables::Table clean = loans(60);
  std::string text = csv_of(clean);
};

TEST_F(Reader, FilesAsPeopleSaveThemReadLikeACleanOne) {
  const auto semicolons = replaced(replaced(text, ",", ";"), ".", ",");
  const std::map<std::string, std::string> files{
      {"byte-order mark", "\xEF\xBB\xBF" + text},
      {"CRLF", replaced(text, "\n", "\r\n")},
      {"CR", replaced(text, "\n", "\r")},
      {"no last newline", text.substr(0, text.size() - 1)},
      {"tabs", replaced(text, ",", "\t")},
      {"semicolons and decimal commas", semicolons},
      {"thousands", std::regex_replace(semicolons, std::regex(R"((\d)(\d{3},))"), "$1.$2")},
      {"padded", replaced(text, ",", " ,  ")},
      {"quoted", csv_of(clean, /*quoted=*/true)},
      {"padded and quoted", replaced(csv_of(clean, /*quoted=*/true), ",", ", ")},
      {"blank rows", "\n" + replaced(text, "granted\n", "granted\n\n  \n")},
      {"trailing delimiters below the header",
       replaced(replaced(text, "\n", ",\n"), "loan,", "loan")},
      {"a trailing delimiter in the header", replaced(text, "loan", "loan,")},
      {"None", replaced(text, ",,", ",None,")},
      {"title", "Loans, by branch\n\n" + text},
      {"title with padding", "Loans,,,\n,,,\n" + text},
      {"trailing delimiters", replaced(text, "\n", ",\n")},
      {"?", replaced(text, ",,", ",?,")},
      {"NA", replaced(text, ",,", ",NA,")}};
  for (const auto& [name, bytes] : files) {
    SCOPED_TRACE(name);
    expect_clean(write("table.csv", bytes));
  }
}

TEST_F(Reader, ReadsGzipAndRefusesItCutShort) {
  const auto file = folder / "table.tsv.gz";
  auto* stream = gzopen(file.c_str(), "wb");
  gzputs(stream, replaced(text, ",", "\t").c_str());
  gzclose(stream);
  expect_clean(file);
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 20);
  EXPECT_ERROR("table.tsv.gz", tables::read_table(file));
}

template <typename Builder, typename Convert>
std::shared_ptr<arrow::Array> array_of(const tables::Column& column, const Convert& convert) {
  Builder builder;
  for (const auto& cell : cells(column)) {
    EXPECT_TRUE((cell.empty() ? builder.AppendNull() : builder.Append(convert(cell))).ok());
  }
  return builder.Finish().ValueOrDie();
}

TEST_F(Reader, ReadsParquet) {
  const auto number = [](const std::string& cell) { return std::stof(cell); };
  const std::vector arrays{array_of<arrow::Int32Builder>(clean["age"], number),
                           array_of<arrow::FloatBuilder>(clean["income"], number),
                           array_of<arrow::StringDictionaryBuilder>(clean["job"], std::identity()),
                           array_of<arrow::StringBuilder>(clean["loan"], std::identity())};
  arrow::FieldVector fields;
  for (const auto& array : arrays)
    fields.push_back(arrow::field(clean.columns[fields.size()].name, array->type()));
  const auto file = folder / "table.parquet";
  const auto stream = arrow::io::FileOutputStream::Open(file).ValueOrDie();
  const auto table = arrow::Table::Make(arrow::schema(fields), arrays);
  ASSERT_TRUE(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), stream).ok() &&
              stream->Close().ok());
  expect_clean(file);
  std::filesystem::resize_file(file, 100);
  EXPECT_ERROR("table.parquet", tables::read_table(file));
}

TEST_F(Reader, AParquetFileJustPastTheLimitIsRefusedUnread) {
  constexpr int kColumns = 200;
  const auto empty =
      arrow::MakeArrayOfNull(arrow::int32(), tables::kMostCells / kColumns + 1).ValueOrDie();
  arrow::FieldVector fields;
  for (int column = 0; column < kColumns; ++column)
    fields.push_back(arrow::field(c10::str("x", column), empty->type()));
  const auto stream = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto table = arrow::Table::Make(arrow::schema(fields), std::vector(kColumns, empty));
  ASSERT_TRUE(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), stream).ok());
  auto bytes = stream->Finish().ValueOrDie()->ToString();
  bytes.replace(5, 100, 100, '\xFF');  // To read the first page would give another error.
  EXPECT_ERROR("past the limit of 200 million", tables::read_table(write("big.parquet", bytes)));
}

TEST_F(Reader, KeepsQuotedNewlinesAndLabelsAsWritten) {
  const auto table = read("note,y\n\"a\nb, \"\"c\"\"\",01\nd,1.50\n").table;
  EXPECT_THAT(cells(table["note"]), ElementsAre("a\nb, \"c\"", "d"));
  EXPECT_THAT(cells(table["y"]), ElementsAre("01", "1.50"));
}

TEST_F(Reader, AmbiguousAndDamagedFilesGetTheirCause) {
  EXPECT_ERROR("--decimal-mark", read("x;y\n1,234;a\n2,500;b\n"));
  EXPECT_THAT(read("x;y\n1,234;a\n", {.target = "y", .decimal_mark = ','}).table["x"].values,
              ElementsAre(1.234));
  EXPECT_ERROR("'$5$' has signs or spaces in odd places", read("x,y\n$5$,a\n$7,b\n"));
  EXPECT_ERROR("row 2 has 3 cells", read("x,y\n1,a,\n2,b,c\n3,a,\n"));
  EXPECT_ERROR("workbook", read(std::string("PK\3\4\0\0[Content_Types].xml", 25)));
  EXPECT_ERROR("Rename them", read("x,x,y\n1,2,a\n"));
  EXPECT_ERROR("row 2 has 3 cells", read("x,y\n1,a\n2,b,c\n3,a\n"));
  EXPECT_ERROR("never closed", read("x,y\n1,a\n2,\"b\n3,a\n"));
  EXPECT_ERROR("several columns called 'x'", read("x,x,y\n1,2,a\n"));
  EXPECT_ERROR("it is empty", read(""));
  EXPECT_ERROR("no rows", read("x,y\n"));
  EXPECT_ERROR("'loan'", read(text, {.target = "Loan"}));
}

TEST_F(Reader, AnotherEncodingIsNamedByItsRowAndNeverGuessed) {
  const std::string latin = "x,y\nOslo,a\ncaf\xE9 \x80,b\n";
  EXPECT_THAT(error_of([&] { read(latin); }),
              testing::ContainsRegex("row 2 is not UTF-8.*--encoding"));
  const auto in = [&](const std::string& bytes, const std::string& encoding) {
    return cells(read(bytes, {.target = "y", .format = {.encoding = encoding}}).table["x"]);
  };
  EXPECT_THAT(in(latin, "windows-1252"), ElementsAre("Oslo", "café €"));
  EXPECT_ERROR("row 2 is not ASCII", in(latin, "ASCII"));
  EXPECT_ERROR("no encoding 'klingon'", in(latin, "klingon"));
  std::u16string wide = u"\uFEFFx\ty\r\n";
  for (int row = 0; row < 400'000; ++row)
    wide += u"\U0001F600\tab\r\n";  // A block ends within a character.
  const std::string bytes(reinterpret_cast<const char*>(wide.data()), 2 * wide.size());
  EXPECT_ERROR("the header is not UTF-8", read(bytes));
  EXPECT_EQ(in(bytes, "UTF-16"), Words(400'000, "\U0001F600"));
}

TEST_F(Reader, AFileWithoutAHeaderIsNoticed) {
  const std::string rows = "4.7,red,pear\n5.1,red,apple\n4.9,green,pear\n";
  EXPECT_ERROR("--no-header", read(rows, {.target = "pear"}));
  EXPECT_ERROR("--no-header", read(rows, {.target = "fruit"}));
  EXPECT_THAT(
      read(rows, {.target = "column3", .format = {.header = false}}).table["column1"].values,
      ElementsAre(4.7, 5.1, 4.9));
  EXPECT_EQ(read(rows, {.target = "pear", .format = {.header = true}}).table.rows(), 2);
  for (const auto* headed :
       {"2023,2024,y\n1,2,a\n3,4,b\n", "colour,y\nred,y\nblue,n\n", "age,y\n1,y\n2,n\n"})
    EXPECT_EQ(read(headed).table.rows(), 2);
}

TEST_F(Reader, AValueThatSpellsAWantedNameDoesNotMakeItsRowTheHeader) {
  EXPECT_ERROR("The nearest is 'Y'", read("age,Y\n30,n\n40,y\n50,n\n"));
  EXPECT_ERROR("no column 'email'",
               read("sent,channel\nyes,post\nyes,email\nno,phone\n", {.target = "email"}));
  EXPECT_EQ(read("Customer,Outcome\nage,y\n30,a\n40,b\n").table.rows(), 2);
}

TEST_F(Reader, ScoringGetsEveryRowEvenIfAllItsCellsAreMissing) {
  const auto scored = [&](const std::string& bytes) {
    Words texts;
    tables::for_each_batch(write("rows.csv", bytes), {{{"x"}}}, [&](const tables::Batch& batch) {
      texts = cells(batch.table["x"]);
      return true;
    });
    return texts;
  };
  for (const auto* bytes :
       {"x,z\n1,a\n,\n\n3,b\n", "x\r\n1\r\n\r\n3\r\n", "x\n1\n\"\"\n3", "x,z\n1,a,\n,\n3,b,\n"})
    EXPECT_THAT(scored(bytes), ElementsAre("1", "", "3")) << bytes;
  EXPECT_EQ(read("x,y\n1,a\n,\n").table.rows(), 1);
}

TEST_F(Reader, AnIdentifierMayHaveBlanksAndSomeRepeats) {
  std::string rows = "MEMBERID,name,count,day,y\n";
  for (int i = 1; i <= 100; ++i) {
    const int id = i % 11 == 0 ? i - 1 : i;
    rows += i == 1 ? ",,," : c10::str(70000 + 7 * id, ",n", id, ',', id, ',');
    rows += c10::str(1900 + i, "-01-05,", i % 2, '\n');
  }
  EXPECT_THAT(read(rows).table.columns,
              ElementsAre(testing::Field(&tables::Field::name, "day"), testing::_));
}

TEST_F(Reader, AnotherColumnCannotMakeANumberAThousandTimesLarger) {
  EXPECT_ERROR("--decimal-mark", read("x,tags,y\n1.234,\"1,2\",a\n"));
  EXPECT_ERROR("--decimal-mark", read("x;day;y\n1.234;01.03;a\n"));
  EXPECT_ERROR("--decimal-mark", read("x\ty\n950\ta\n1.234\tb\n"));
  EXPECT_THAT(read("x,tags,y\n1.234,\"1,2\",a\n0.5,1,b\n").table["x"].values,
              ElementsAre(1.234, 0.5));
  EXPECT_THAT(read("x;z;y\n1.234;0,5;a\n").table["x"].values, ElementsAre(1234));
}

TEST_F(Reader, AStrayQuoteSwallowsNoRows) {
  EXPECT_ERROR("row 2 opens a quote", read("x\ty\n1\ta\n5\t\"so\n6\tb\n7\t12\" pipe\n8\ta\n"));
  EXPECT_ERROR("row 1 opens a quote", read("x,y\n5,\"\n6,\"\n7,a\n"));
  EXPECT_THAT(cells(read("x,y\n1,\"one\ntwo, a, b\n\"\n").table["y"]),
              ElementsAre("one\ntwo, a, b\n"));
}

TEST_F(Reader, AStrayWordDoesNotTurnNumbersIntoText) {
  const auto stray = text + "unknown,1,cook,refused\n";
  EXPECT_ERROR("row 61, column 'age': 'unknown' is not a number", read(stray, {.target = "loan"}));
  EXPECT_ERROR("'#DIV/0!' is not a number",
               read(text + "40,#DIV/0!,cook,refused\n", {.target = "loan"}));
  EXPECT_EQ(read("doors,y\n2,a\n3,a\n4,b\n4,a\nmore,b\n").table["doors"].type, Type::Category);
  std::string gappy = "x,y\n";
  for (int row = 0; row < 20; ++row) gappy += c10::str(row, ",a\nlost,b\n");
  EXPECT_ERROR("'lost' is not a number", read(gappy));
  const auto forced =
      read(stray, {.target = "loan", .types = {{"age", Type::Number}, {"income", Type::Category}}});
  EXPECT_TRUE(std::isnan(forced.table["age"].values.back()));
  EXPECT_EQ(forced.table["income"].type, Type::Category);
  EXPECT_THAT(forced.notes, ElementsAre(HasSubstr("1 cells are not numbers")));
}

TEST_F(Reader, LeavesOutIdentifiersAndRefusesAContinuousTarget) {
  std::string rows = "row,customer_id,name,size,y\n";
  for (int i = 1; i <= 50; ++i)
    rows += c10::str(i, ',', 7919 * i % 1000, ",n", i, ',', 13 * i % 101, ',', i % 2, '\n');
  const auto [table, notes] = read(rows);
  EXPECT_THAT(table.columns, ElementsAre(testing::Field(&tables::Field::name, "size"), testing::_));
  EXPECT_THAT(notes,
              ElementsAre(HasSubstr("'row'"), HasSubstr("'customer_id'"), HasSubstr("'name'")));
  EXPECT_EQ(read(rows, {.target = "y", .types = {{"row", Type::Number}}}).table.columns.size(), 3);
  EXPECT_ERROR("'size' looks continuous", read(rows, {.target = "size"}));
}

TEST_F(Reader, RefusesFilesPastItsLimits) {
  std::string header = "y";
  for (int i = 0; i < tables::kMostColumns; ++i) header += c10::str(",c", i);
  EXPECT_ERROR("the limit is 10000", read(header + '\n'));
  EXPECT_ERROR("limit of 2 MiB", read("x,y\n1,a\n" + std::string(7 << 20, 'x') + ",a\n"));
  std::string rows = "x,y\n";
  for (int i = 0; i < 600'000; ++i) rows += "1,a\n";
  const auto file = write("large.csv", rows);
  std::filesystem::resize_file(file, 4LL << 30);  // Takes no space, and is judged by its start.
  EXPECT_ERROR("200 million cells", tables::read_table(file));
}

TEST_F(Reader, ALongFileComesInBatchesThatLeaveOutNoRow) {
  std::string rows = "x,y\n";
  for (int i = 0; i < 600'000; ++i) rows += std::to_string(i) + ",\"a\nb\"\n";
  std::int64_t count = 0;
  tables::for_each_batch(write("long.csv", rows), {{{"x"}}}, [&](const tables::Batch& batch) {
    EXPECT_LT(batch.rows, 300'000);
    EXPECT_EQ(batch.first_row, count);
    EXPECT_EQ(batch.table["x"].values.front(), count);
    count += batch.rows;
    return true;
  });
  EXPECT_EQ(count, 600'000);
}

}  // namespace
}  // namespace boat::test

#include <boat/modules/dimacs.h>

#include <c10/util/Exception.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

#include <utility>

#include <boat/detail/files.h>
#include <boat/modules/detail/rule_syntax.h>

namespace boat::modules {
namespace {

namespace fs = std::filesystem;
using Kind = CnfLiteral::Kind;

constexpr std::string_view kBlanks = " \t\v\f";
constexpr std::string_view kAtomComment = "c boat atom ";
constexpr std::string_view kClauseComment = "c boat clause ";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// Removes the first word from a trimmed line, and returns it.
std::string_view take_word(std::string_view& line) {
  const auto word = line.substr(0, line.find_first_of(kBlanks));
  line = trimmed(line.substr(word.size()));
  return word;
}

/// Shows a word in a message, with the bytes that would be invisible or misleading spelt out.
std::string shown(std::string_view word) {
  if (word.empty()) return "the end of the line";
  std::string text;
  for (const unsigned char byte : word.substr(0, 40)) {
    constexpr std::string_view kHex = "0123456789abcdef";
    text += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte))
                                       : std::string{'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
  }
  return "'" + text + "'";
}

std::int64_t to_number(std::string_view word, const char* wanted) {
  const auto digits = word.substr(word.starts_with('+') && !word.starts_with("+-") ? 1 : 0);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  TORCH_CHECK_VALUE(error == std::errc() && end == digits.data() + digits.size() &&
                        (number != 0 || !word.starts_with('-')),
                    "expected ", wanted, ", got ", shown(word));
  return number;
}

std::int64_t checked_variable(std::int64_t number) {
  TORCH_CHECK_VALUE(number >= -Cnf::kMostVariables && number <= Cnf::kMostVariables,
                    "a formula has at most ", Cnf::kMostVariables, " variables, got ", number);
  return std::abs(number);
}

/// Takes a file line by line. Its errors get their place from the caller.
class DimacsParser {
 public:
  void read_line(std::string_view line) {
    TORCH_CHECK_VALUE(line.find('\0') == std::string_view::npos,
                      "it is not plain text. Unpack it, or save it as UTF-8.");
    if (line.starts_with(kAtomComment)) {
      read_atom_name(line.substr(kAtomComment.size()));
    } else if (line.starts_with(kClauseComment)) {
      clause_name_ = trimmed(line.substr(kClauseComment.size()));
    } else if (line.empty() || line.front() == 'c' || line.front() == 'C') {
      return;
    } else if (!has_header_ || line.front() == 'p') {
      read_header(line);
    } else {
      while (!line.empty()) {
        const auto word = take_word(line);
        if (syntax::spells(word, "c")) return;  // A comment after a clause.
        read_word(word);
      }
    }
  }

  /// Returns what to warn of, if anything.
  std::string finish() {
    TORCH_CHECK_VALUE(has_header_, "expected the header 'p cnf VARIABLES CLAUSES' before the end");
    end_any_clause();
    if (clauses_read_ == stated_clauses_ && cnf.atoms() == stated_variables_) return "";
    return c10::str("the header says ", stated_variables_, " variables and ", stated_clauses_,
                    " clauses, but there are ", cnf.atoms(), " and ", clauses_read_,
                    is_cut_short() ? ". The file may have been cut short." : "");
  }

  [[nodiscard]] bool is_cut_short() const { return clauses_read_ < stated_clauses_; }

  Cnf cnf;

 private:
  void read_atom_name(std::string_view rest) {
    TORCH_CHECK_VALUE(!has_header_, "atoms must be named before the header");
    const auto number = to_number(take_word(rest), "a variable's number");
    TORCH_CHECK_VALUE(number > cnf.atoms(), "atoms must be named in rising order, from 1, got ",
                      number);
    grow_to(checked_variable(number) - 1);
    cnf.add_atom(std::string(rest));
  }

  void read_header(std::string_view line) {
    TORCH_CHECK_VALUE(!has_header_, "this is a second header. A file holds one formula.");
    const auto whole = line;
    TORCH_CHECK_VALUE(
        syntax::spells(take_word(line), "p") && syntax::spells(take_word(line), "cnf"),
        "expected the header 'p cnf VARIABLES CLAUSES', got ", shown(whole));
    stated_variables_ = to_number(take_word(line), "the number of variables");
    stated_clauses_ = to_number(take_word(line), "the number of clauses");
    TORCH_CHECK_VALUE(stated_variables_ >= 0 && stated_clauses_ >= 0,
                      "the header's counts cannot be negative");
    const auto rest = take_word(line);
    TORCH_CHECK_VALUE(rest.empty() || syntax::spells(rest, "c"),
                      "expected the header to end after two counts, got ", shown(rest));
    grow_to(checked_variable(stated_variables_));
    has_header_ = true;
  }

  void read_word(std::string_view word) {
    if (closed_) {
      TORCH_CHECK_VALUE(word == "0", "the formula has ended with '%' or a lone 0, but ",
                        shown(word), " follows");
    } else if (word == "%") {
      end_any_clause();
      closed_ = true;
    } else if (const auto number = to_number(word, "a literal or 0"); number != 0) {
      grow_to(checked_variable(number));
      const CnfLiteral atom(std::abs(number) - 1);
      clause_.push_back(number < 0 ? !atom : atom);
    } else {
      // SATLIB's last 0 stays behind when someone deletes its '%'.
      closed_ = clause_.empty();
      TORCH_CHECK_VALUE(!closed_ || clauses_read_ == stated_clauses_,
                        "this 0 ends an empty clause, which can never hold");
      end_any_clause();
    }
  }

  void end_any_clause() {
    if (clause_.empty()) return;
    cnf.add_clause(clause_, std::exchange(clause_name_, ""));
    clause_.clear();
    ++clauses_read_;
  }

  void grow_to(std::int64_t atoms) {
    while (cnf.atoms() < atoms) cnf.add_atom();
  }

  bool has_header_ = false;
  bool closed_ = false;
  std::int64_t stated_variables_ = 0;
  std::int64_t stated_clauses_ = 0;
  std::int64_t clauses_read_ = 0;  ///< Tautologies included.
  std::vector<CnfLiteral> clause_;
  std::string clause_name_;
};

/// Returns a literal's DIMACS number.
std::int64_t number_of(const Cnf& cnf, CnfLiteral literal) {
  auto number = literal.index() + 1;
  if (literal.kind() != Kind::Atom) number += cnf.atoms();
  if (literal.kind() == Kind::Conjunction) number += cnf.guards();
  return literal.negated() ? -number : number;
}

/// The file may be a pipe.
std::string text_in(const fs::path& file) {
  TORCH_CHECK_VALUE(!fs::is_directory(file), file.string(), ": it is a folder, not a file");
  std::ifstream stream(file, std::ios::binary);
  TORCH_CHECK_VALUE(stream, file.string(), ": ", std::strerror(errno));
  return {std::istreambuf_iterator<char>(stream), {}};
}

Cnf parse_formula(std::string_view text, const std::string& source, bool must_be_whole) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  DimacsParser parser;
  std::string warning;
  std::int64_t number = 0;
  try {
    do {
      ++number;
      const auto line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(line.size());
      text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
      parser.read_line(trimmed(line));
    } while (!text.empty());
    warning = parser.finish();
  } catch (const c10::Error& error) {
    C10_THROW_ERROR(ValueError, c10::str(source, ", line ", number, ": ", error.msg()));
  }
  TORCH_CHECK_VALUE(!must_be_whole || !parser.is_cut_short(), source, ": ", warning);
  if (!warning.empty()) {
    TORCH_WARN(source, ": ", warning);
  }
  return std::move(parser.cnf);
}

}  // namespace

Cnf parse_dimacs(std::string_view text, const std::string& source) {
  return parse_formula(text, source, /*must_be_whole=*/false);
}

Cnf read_dimacs(const fs::path& file) { return parse_dimacs(text_in(file), file.string()); }

Cnf read_requirement(const fs::path& file) {
  auto cnf = parse_formula(text_in(file), file.string(), /*must_be_whole=*/true);
  TORCH_CHECK_VALUE(cnf.clauses() > 0, file.string(), ": it has no clause that could be broken");
  return cnf;
}

std::string to_dimacs(const Cnf& cnf) {
  std::string names;
  for (const auto& [kind, count] :
       {std::pair{Kind::Atom, cnf.atoms()}, {Kind::Guard, cnf.guards()}}) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto number = std::to_string(number_of(cnf, CnfLiteral(i, kind)));
      const auto name = cnf.name(CnfLiteral(i, kind));
      if (name != "x" + number) names += c10::str(kAtomComment, number, " ", name, "\n");
    }
  }

  std::string body;
  std::int64_t clauses = 0;
  const auto write = [&](CnfLiterals literals) {
    for (const auto literal : literals) body += std::to_string(number_of(cnf, literal)) + ' ';
    body += "0\n";
    ++clauses;
  };
  for (std::int64_t i = 0; i < cnf.clauses(); ++i) {
    if (!cnf.clause_name(i).empty()) body += c10::str(kClauseComment, cnf.clause_name(i), "\n");
    write(cnf.clause(i));
  }
  for (std::int64_t i = 0; i < cnf.conjunctions(); ++i) {
    const CnfLiteral conjunction(i, Kind::Conjunction);
    std::vector follows_from_all{conjunction};
    for (const auto factor : cnf.factors(i)) {
      write({!conjunction, factor});
      follows_from_all.push_back(!factor);
    }
    write(follows_from_all);
  }
  const auto variables = cnf.atoms() + cnf.guards() + cnf.conjunctions();
  return names + c10::str("p cnf ", variables, " ", clauses, "\n") + body;
}

void write_dimacs(const fs::path& file, const Cnf& cnf) {
  detail::write_file(file, to_dimacs(cnf));
}

}  // namespace boat::modules

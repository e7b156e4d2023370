#include <boat/modules/cnf_loss.h>
#include <boat/zoo/constraints/formulas.h>
#include <boat/zoo/data/sudoku.h>
#include <boat/zoo/models/sudoku_networks.h>
#include <boat/zoo/tasks/evaluation.h>
#include <boat/zoo/tasks/run.h>
#include <boat/zoo/train/safetensors.h>
#include "idx_files.h"
#include "sample_files.h"
#include "support/assertions.h"
#include "support/process.h"
#include "watch_steps.h"

namespace boat::test {
namespace {

namespace fs = std::filesystem;
using modules::Cnf;
using zoo::Json;

/// Returns whether images that show `symbols` obey the formula, given a guard.
bool obeys(const modules::CnfLoss& loss, const std::vector<std::int64_t>& symbols,
           const std::string& guard) {
  const auto choices = loss->cnf().atoms() / std::ssize(symbols);
  const auto certain = at::one_hot(at::tensor(symbols), choices).unsqueeze(0).to(at::kFloat);
  return loss->violations(certain, {.guards = at::tensor(loss->cnf()[guard].index())}).empty();
}

TEST(Formulas, HaveThePublishedSizes) {
  const auto size = [](const Cnf& cnf) {
    return std::pair(cnf.atoms() + cnf.guards() + cnf.conjunctions(), cnf.clauses());
  };
  // The authors count the conjunctions of addition, but not the digits under them.
  EXPECT_THAT(size(zoo::addition_formula(2)), testing::Pair(10'199 + 40, 199));
  EXPECT_THAT(size(zoo::add2x2_formula()), testing::Pair(476 + 40, 76));
  EXPECT_THAT(size(zoo::member_formula(5)), testing::Pair(70, 60));
  // Beside the published 40 and 68: 16 guards, 76 clauses on inner nodes' edges, and 213 loops.
  EXPECT_THAT(size(zoo::shortest_path_formula()), testing::Pair(40 + 16, 68 + 76 + 213));
  EXPECT_THAT(size(zoo::sudoku_formula()), testing::Pair(729, 8991));
}

TEST(Formulas, HoldExactlyForRightReadings) {
  const auto check = [](Cnf cnf, const std::vector<std::int64_t>& symbols, const char* right,
                        const char* wrong) {
    const modules::CnfLoss loss(std::move(cnf));
    EXPECT_TRUE(obeys(loss, symbols, right)) << right;
    EXPECT_FALSE(obeys(loss, symbols, wrong)) << wrong;
  };
  check(zoo::addition_formula(3), {9, 0, 7, 1, 6, 0}, "sum(1067)", "sum(1068)");
  check(zoo::column_addition_formula(), {7, 5}, "lowest(2)", "lowest(3)");
  check(zoo::column_addition_formula(), {7, 2}, "middle(0)", "middle(8)");
  check(zoo::column_addition_formula(), {9, 9}, "highest(19)", "highest(9)");
  check(zoo::add2x2_formula(), {1, 2, 3, 9}, "right(11)", "bottom(11)");
  check(zoo::apply2x2_formula(), {1, 2, 0, 0}, "top(3,5,2,-4)", "left(3,5,2,-4)");
  check(zoo::member_formula(3), {4, 4, 7}, "present(7)", "present(5)");
  check(zoo::member_formula(3), {4, 4, 7}, "absent(5)", "absent(4)");
}

TEST(Formulas, AllowEachPathBetweenTwoCornersAndNothingElse) {
  auto cnf = zoo::shortest_path_formula();
  const auto grid =
      at::cat({at::ones(24), at::one_hot(at::tensor({0L, 15L}), 16).sum(0)}).unsqueeze(0);
  // Finds the paths one by one, and forbids each. A 4 x 4 grid is known to have 184 (OEIS A007764).
  int paths = 0;
  const auto forbid_another = [&] {
    const auto edges = modules::CnfLoss(cnf)->decode(
        at::zeros({1, 24}), zoo::shortest_path_evidence(grid), {.calls = 0});
    std::vector<modules::CnfLiteral> differs;
    for (std::int64_t edge = 0; edge < 24; ++edge) {
      const modules::CnfLiteral atom(edge);
      differs.push_back(edges[0][edge].item<bool>() ? !atom : atom);
    }
    cnf.add_clause(differs);
  };
  while (error_of(forbid_another) == "no error") ++paths;
  EXPECT_EQ(paths, 184);
}

TEST(Sudoku, PuzzlesAreValidAndObeyTheFormula) {
  const auto puzzles = zoo::make_puzzles(20, 45);
  EXPECT_TRUE(((puzzles.givens == 0).sum(1) == 45).all().item<bool>());
  EXPECT_TRUE(same(puzzles.givens, puzzles.solutions * (puzzles.givens > 0)));
  EXPECT_TRUE(zoo::is_solved(puzzles.solutions).all().item<bool>());
  EXPECT_FALSE(zoo::is_solved(puzzles.givens).any().item<bool>());
  EXPECT_FALSE(zoo::is_solved(puzzles.solutions.roll(1, 1)).any().item<bool>());

  const modules::CnfLoss loss(zoo::sudoku_formula());
  EXPECT_TRUE(loss->contradictions({.facts = zoo::sudoku_facts(puzzles.solutions)}).empty());
  const auto board = at::zeros({1, 81}, at::kLong);
  board[0].slice(0, 0, 11, 10).fill_(5);
  EXPECT_THAT(loss->contradictions({.facts = zoo::sudoku_facts(board)}),
              testing::ElementsAre(testing::FieldsAre(
                  0, testing::_, "one 5 in box 1: not r1c1=5 or not r2c2=5", true)));
}

TEST(Sudoku, FillingInKeepsTheGivensAndRulesNothingOut) {
  auto network = zoo::symmetric_sudoku_network(4, 2);
  for (const auto& parameter : network->parameters()) parameter.detach().zero_();
  const auto puzzles = zoo::make_puzzles(3, 40);
  EXPECT_TRUE(same(zoo::fill_in(network, puzzles.givens), puzzles.givens.clamp_min(1)));
  const auto unfinished = zoo::fill_in(network, puzzles.givens, /*give_up=*/true);
  EXPECT_TRUE((unfinished == 0).any(1).all().item<bool>());
}

TEST(Sudoku, FilesReadAsPeopleHaveThemOrGiveTheLine) {
  const ScratchFolder folder;
  const auto puzzles = zoo::make_puzzles(1, 40);
  const auto puzzle = zoo::board_text(puzzles.givens);
  const auto solution = zoo::board_text(puzzles.solutions);
  auto dotted = puzzle;
  std::ranges::replace(dotted, '0', '.');
  const auto read = [&](const std::string& text) {
    zoo::write_file(folder / "a.csv", text);
    return zoo::read_puzzles(folder.path());
  };
  for (const auto& text :
       {c10::str(puzzle, ",", solution),
        c10::str("\xEF\xBB\xBFquizzes;solutions\r\n\"", dotted, "\"; ", solution, "\r\n")}) {
    EXPECT_TRUE(same(read(text).givens, puzzles.givens));
    EXPECT_TRUE(same(read(text).solutions, puzzles.solutions));
  }
  EXPECT_FALSE(read(dotted).solutions.defined());
  EXPECT_ERROR("a.csv: line 2: a puzzle must be 81 digits", read(puzzle + "\n2.019E+80"));
  EXPECT_ERROR("line 1: the puzzle repeats the 1 in row 1, column 2", read(std::string(81, '1')));
  EXPECT_ERROR("line 1: the solution has a blank", read(puzzle + "," + puzzle));
  EXPECT_ERROR("line 2: either every puzzle", read(puzzle + "," + solution + "\n" + puzzle));
  EXPECT_ERROR("it holds no puzzles", read("puzzle\n"));
  zoo::write_file(folder / "b.csv", puzzle);
  EXPECT_ERROR("a.csv would do as well", read(puzzle));
}

TEST(StoredModels, OfVersion2StillScoreWhatTheyDid) {
  const auto solver = zoo::load_model(BOAT_FIXTURES "/version2/sudoku");
  EXPECT_NEAR(zoo::evaluate(solver, {}).at("cell_accuracy"), solver.metrics.at("cell_accuracy"),
              0.01);
  const auto model = zoo::load_model(BOAT_FIXTURES "/version2/xor2d");
  const auto centres = at::tensor({0.F, 5.F, 5.F, 0.F, 10.F, 5.F, 5.F, 10.F}).view({4, 2});
  EXPECT_THAT(model.predict(centres), testing::ElementsAre(1, 0, 1, 0));
}

TEST(StoredModels, OfVersion3StillScoreWhatTheyDid) {
  const auto solver = zoo::load_model(BOAT_FIXTURES "/version4/sudoku");
  EXPECT_NEAR(zoo::evaluate(solver, {}).at("cell_accuracy"), solver.metrics.at("cell_accuracy"),
              0.01);
}

/// Trains on stand-ins for each benchmark's files.
class ConstraintRecipes : public testing::Test {
 protected:
  /// Symbol s is a bright band at its own height.
  static at::Tensor bands(const at::Tensor& symbols, std::int64_t side) {
    const auto band = at::arange(side).view({1, side, 1}) == symbols.view({-1, 1, 1}) + 3;
    return (200 * band + at::randint(50, {symbols.size(0), side, side})).to(at::kByte);
  }

  [[nodiscard]] fs::path digits() const {
    const auto labels = at::arange(240) % 10;
    write_files(folder / "digits", {{kTrainImages, idx_bytes(bands(labels, 16))},
                                    {kTrainLabels, idx_bytes(labels)},
                                    {kTestImages, idx_bytes(bands(labels, 16))},
                                    {kTestLabels, idx_bytes(labels)}});
    return folder / "digits";
  }

  [[nodiscard]] zoo::Request on_images(const std::string& name, const Json& changes) const {
    zoo::Request request{.benchmark = name, .data = digits(), .out = folder / "model"};
    request.settings = {{"width", 4},
                        {"shift", 0},
                        {"warp", 0},
                        {"examples", 1600},
                        {"batch_size", 8},
                        {"epochs", 1},
                        {"measure_every", 1000},
                        {"mixed_precision", false}};
    request.settings.update(changes);
    return request;
  }

  /// Also checks that the saved model scores what the run reported.
  static Json train(const zoo::Request& request) {
    fs::remove_all(request.out);
    auto metrics = zoo::run(request).model.value().metrics;
    metrics.erase("seconds");
    EXPECT_EQ(zoo::evaluate(zoo::load_model(request.out), request.data), metrics);
    EXPECT_THAT(zoo::read_file(request.out / "report.html"), testing::HasSubstr("Clauses that"));
    return metrics;
  }

  ScratchFolder folder;
};

TEST_F(ConstraintRecipes, LearnToReadDigitsWithoutTheirLabels) {
  for (const auto& [name, changes] :
       {std::pair<std::string, Json>{"mnist-add", {{"digits", 1}}},
        {"mnist-add", {{"digits", 2}}},
        {"mnist-add", {{"digits", 8}, {"width", 8}, {"batch_size", 32}}},
        {"add2x2", {{"epochs", 1}}},
        {"member", {{"epochs", 2}}}}) {
    const auto metrics = train(on_images(name, changes));
    EXPECT_GT(metrics.at("digit_accuracy"), 0.95) << name << changes;
    EXPECT_GT(metrics.at("label_accuracy"), 0.9) << name << changes;
  }
}

TEST_F(ConstraintRecipes, Apply2x2ReadsItsOperatorsFromAnArchive) {
  Files files;
  for (const auto* split : {"train", "test"}) {
    for (std::int64_t i = 0; i < 18; ++i) {
      const auto* symbol = std::array{"0plus", "1minus", "2times"}.at(i % 3);
      files[c10::str("data/hasy/apply2x2_", split, "/", symbol, "/", i, ".png")] =
          png_bytes(255 - bands(at::tensor(i % 3 * 9), 32));
    }
  }
  write_archive(folder / "operators/all.tar.gz", files);
  auto request = on_images("apply2x2", {{"examples", 400}});
  request.data = folder / "operators";
  EXPECT_EQ(train(request).at("operator_accuracy"), 1);
  request.data = digits();
  EXPECT_ERROR("holds no PNG files in apply2x2_train/", train(request));
}

TEST_F(ConstraintRecipes, NoStepWaits) {
  std::string grids;
  for (int i = 0; i < 40; ++i) grids += ",13-1,17-16-15\n";
  zoo::write_file(folder / "grids.txt", grids);
  const auto sudoku = [](const char* network) {
    return zoo::Request{.benchmark = "sudoku",
                        .settings = {{"network", network}, {"unlabelled", 9}}};
  };
  for (auto request :
       {on_images("mnist-add", {{"shift", 1}}), on_images("mnist-add", {{"digits", 5}}),
        on_images("add2x2", {{"warp", 0.1}}), on_images("member", Json::object()),
        sudoku("symmetric"), sudoku("relational"),
        zoo::Request{.benchmark = "shortest-path", .data = folder / "grids.txt"}}) {
    request.out = folder / "model";
    fs::remove_all(request.out);
    expect_no_waits(request);
  }
}

TEST_F(ConstraintRecipes, ValidationKeepsToTaskLabels) {
  auto request = on_images("mnist-add", {{"examples", 0}, {"network", "lenet"}});
  request.validate = true;
  const auto metrics = train(request);
  EXPECT_EQ(metrics.at("training_examples"), 100);
  EXPECT_TRUE(metrics.contains("validation_accuracy"));
  EXPECT_FALSE(metrics.contains("digit_accuracy") || metrics.contains("label_accuracy"));
  EXPECT_THAT(metrics.at("problems").dump(), testing::HasSubstr("No held-out image is read as"));
}

TEST_F(ConstraintRecipes, TakeListedExamplesOnlyIfTheyFitTheImages) {
  const auto with_list = [&](const char* text) {
    write_files(folder / "lists", {{"data/member3_train.txt", text}});
    return train(on_images("member", {{"examples", 2}, {"lists", folder / "lists"}}));
  };
  EXPECT_EQ(with_list("1 2 13 3 1\r\n4 5 6 7 0\n7 8 9 7 1").at("training_examples"), 2);
  EXPECT_ERROR("member3_train.txt: line 2: the answers do not fit",
               with_list("1 2 13 3 1\n4 5 6 7 1"));
  EXPECT_ERROR("line 1: an image's index must be from 0 to 239", with_list("1 2 240 3 0"));
  EXPECT_ERROR("it has only 1 examples", with_list("1 2 13 3 1"));
}

TEST_F(ConstraintRecipes, ShortestPathLearnsAndChecksItsFile) {
  std::string lines;
  for (int i = 0; i < 20; ++i) lines += ",13-1,17-16-15\n21-12,3-9,2-1-15-16,2-18-4-16\n";
  const zoo::Request request{.benchmark = "shortest-path",
                             .settings = {{"epochs", 600}, {"depth", 1}},
                             .data = folder / "grids.txt",
                             .out = folder / "model"};
  zoo::write_file(request.data, lines);
  const auto metrics = train(request);
  EXPECT_EQ(metrics.at("label_accuracy"), 1);
  EXPECT_EQ(metrics.at("constraints_satisfied"), 1);
  auto drowned = request;  // The formula alone gives each end an edge, but does not find the path.
  drowned.settings.update({{"constraint", 1000}, {"bound", 0.1}, {"epochs", 100}});
  const auto by_formula = train(drowned);
  EXPECT_EQ(by_formula.at("constraints_satisfied"), 1);
  EXPECT_EQ(by_formula.at("label_accuracy"), 0);
  EXPECT_EQ(by_formula.at("valid_paths"), 0);
  EXPECT_EQ(by_formula.at("decoded_valid_paths"), 1);
  for (const auto& [line, error] : {std::pair{"21,13-1,17-16", "the path does not join"},
                                    {"17,13-1,17-16-15", "the path does not join"},
                                    {"24,13-1,17-16-15", "an edge must be from 0 to 23"},
                                    {"21,13,17", "a path has two ends"},
                                    {"21;13-1;17-16-15", "expected the removed edges"}}) {
    zoo::write_file(request.data, lines + line);
    EXPECT_ERROR(c10::str("grids.txt: line 41: ", error), train(request));
  }
}

TEST_F(ConstraintRecipes, SudokuIsLearnedWithoutLabels) {
  const auto puzzles = zoo::make_puzzles(1, 12);
  zoo::write_file(folder / "own.csv", zoo::board_text(puzzles.givens));
  const auto metrics = train(
      {.benchmark = "sudoku",
       .settings = {{"blanks", 12}, {"unlabelled", 200}, {"epochs", 1}, {"width", 8}, {"depth", 2}},
       .data = folder / "own.csv",
       .out = folder / "model"});
  EXPECT_GT(metrics.at("label_accuracy"), 0.95);
  EXPECT_LT(metrics.at("untrained_accuracy"), 0.5);
  EXPECT_EQ(metrics.at("by_givens").dump(), R"([{"givens":69,"puzzles":1,"solved":1.0}])");
}

TEST_F(ConstraintRecipes, UnlabelledPuzzlesHelpTheRelationalNetwork) {
  const auto cells_right = [&](double constraint) {
    return train({.benchmark = "sudoku",
                  .settings = {{"network", "relational"},
                               {"blanks", 5},
                               {"labelled", 1},
                               {"unlabelled", 300},
                               {"width", 16},
                               {"depth", 1},
                               {"epochs", 3},
                               {"constraint", constraint}},
                  .out = folder / "model"})
        .at("cell_accuracy")
        .get<double>();
  };
  EXPECT_GT(cells_right(0.3), cells_right(0) + 0.2);
}

TEST_F(ConstraintRecipes, TheDataDoesNotDependOnTheNetwork) {
  auto request = on_images("member", {{"examples", 16}});
  const auto fingerprint = [&](std::int64_t width) {
    request.settings["width"] = width;
    train(request);
    const auto checkpoint = zoo::read_safetensors(request.out / zoo::kCheckpointFile);
    return Json::parse(checkpoint.metadata.at("boat_checkpoint")).at("fingerprint");
  };
  const auto first = fingerprint(2);
  EXPECT_EQ(fingerprint(3), first);
  request.seed = 2;  // Draws other examples.
  EXPECT_NE(fingerprint(2), first);
}

TEST_F(ConstraintRecipes, ResumeExactly) {
  const zoo::Request sudoku{.benchmark = "sudoku",
                            .settings = {{"network", "relational"},
                                         {"labelled", 2},
                                         {"unlabelled", 9},
                                         {"blanks", 3},
                                         {"width", 4},
                                         {"depth", 1},
                                         {"epochs", 1}}};
  for (auto request : {sudoku, on_images("member", {{"examples", 80}, {"shift", 1}})}) {
    request.out = folder / (request.benchmark + "-whole");
    const auto whole = zoo::run(request).model.value();
    request.out = folder / request.benchmark;
    const auto stop = [](zoo::Trainer& trainer, const at::Tensor&) {
      return trainer.steps_done() < 5;
    };
    EXPECT_FALSE(zoo::run(request, {.after_step = stop}).model);
    const auto resumed =
        zoo::run({.benchmark = request.benchmark, .out = request.out, .resume = true});
    EXPECT_TRUE(same(state_dict(resumed.model.value().module()), state_dict(whole.module())));
    EXPECT_TRUE(
        same(state_dict(zoo::load_model(request.out).module()), state_dict(whole.module())));
  }
}

TEST_F(ConstraintRecipes, RefuseBadRequestsAndLeaveNoFolder) {
  const auto run = [&](const char* name, const Json& changes) {
    return zoo::run(on_images(name, changes));
  };
  EXPECT_ERROR("digits must be from 1 to 100, got 101", run("mnist-add", {{"digits", 101}}));
  EXPECT_ERROR("list no such examples", run("mnist-add", {{"digits", 4}, {"lists", "any"}}));
  EXPECT_ERROR("no setting 'digits'", run("member", {{"digits", 2}}));
  EXPECT_ERROR("no network 'mlp'. It must be binary-resnet, classic-lenet",
               run("member", {{"network", "mlp"}}));
  EXPECT_ERROR("no form 'dense'. It must be per-sample or published",
               run("member", {{"form", "dense"}}));
  EXPECT_ERROR("apply2x2 needs --data", zoo::run({.benchmark = "apply2x2"}));
  EXPECT_ERROR("sudoku has none", zoo::run({.benchmark = "sudoku", .method = "ste"}));
  auto request = on_images("add2x2", Json::object());
  write_idx_folder(request.data);
  EXPECT_ERROR("must have the labels 0 to 9, but has 1, 2, 5", zoo::run(request));
  EXPECT_FALSE(fs::exists(request.out));
}

}  // namespace
}  // namespace boat::test

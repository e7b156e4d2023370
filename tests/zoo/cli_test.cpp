#include <chrono>
#include <csignal>
#include <thread>

#include <boat/zoo/data/sudoku.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/json.h>
#include "sample_files.h"
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class Command : public testing::Test {
 protected:
  [[nodiscard]] Process start(Words arguments) const {
    arguments.insert(arguments.begin(), {this_program().replace_filename("boat"), "zoo"});
    return {arguments, folder.path()};
  }

  [[nodiscard]] Outcome zoo(const Words& arguments) const { return start(arguments).wait(); }

  /// Sends a signal to a run once it has saved a checkpoint in the middle of training.
  [[nodiscard]] Outcome interrupt(const std::string& out, int signal) const {
    using namespace std::chrono_literals;
    auto process = start({"train", "synthetic", "--epochs", "200", "--out", out});
    const auto checkpoint = folder / (out + "/checkpoint.safetensors");
    for (int tries = 0; tries < 30'000 && !fs::exists(checkpoint); ++tries)
      std::this_thread::sleep_for(2ms);
    const auto at_step_0 = fs::last_write_time(checkpoint);
    process.send(SIGSTOP);  // Until the next checkpoint is due, so that few steps are taken.
    std::this_thread::sleep_for(5s);
    process.send(SIGCONT);
    for (int tries = 0; tries < 30'000 && fs::last_write_time(checkpoint) == at_step_0; ++tries)
      std::this_thread::sleep_for(2ms);
    process.send(signal);
    return process.wait();
  }

  ScratchFolder folder;
};

TEST_F(Command, TrainsRulesThatAreProvedToObeyAFormula) {
  const auto check = [&](const std::string& rules) {
    return Process({this_program().replace_filename("boat"), "check", rules, "a.cnf"},
                   folder.path())
        .wait();
  };
  const auto train = [&](const std::string& out, const char* formula) {
    zoo::write_file(folder / "a.cnf", formula);
    return zoo({"train", "xor2d", "--require", "a.cnf", "--out", out, "--json"});
  };
  const auto metrics = zoo::Json::parse(
      train("bound", "c boat atom 1 c1\nc boat atom 2 1\np cnf 2 1\n-1 -2 0\n").output);
  EXPECT_GT(metrics.at("accuracy_without_requirement"), 0.95);
  EXPECT_LT(metrics.at("test_accuracy"), 0.8);
  EXPECT_EQ(check("bound").status, 0);
  EXPECT_EQ(check("bound/rules.txt").status, 0);
  EXPECT_EQ(check(BOAT_FIXTURES "/version2/xor2d").status, 2);

  EXPECT_THAT(train("none", "c boat atom 1 c1\np cnf 1 1\n1 0\n").errors,
              HasSubstr("cannot be met"));
  EXPECT_THAT(train("none", "c boat atom 1 cl\np cnf 1 1\n1 0\n").errors,
              HasSubstr("'cl' is neither"));
  EXPECT_FALSE(fs::exists(folder / "none"));
}

TEST_F(Command, ListsTheBenchmarks) {
  const auto text = zoo({"list"}).output;
  for (const auto* name : {"synthetic", "xor2d", "mnist"}) EXPECT_THAT(text, HasSubstr(name));
  EXPECT_EQ(zoo::Json::parse(zoo({"list", "--json"}).output).at("benchmarks").size(), 17);
  EXPECT_THAT(text, HasSubstr("on the test set, by: OMP_NUM_THREADS=1 boat zoo train sums-to-odd"));
}

TEST_F(Command, AReadyModelPredictsByNameAndStaysAsItIs) {
  auto seven = at::zeros({1, 28, 28}, at::kByte);
  seven.slice(1, 6, 9).slice(2, 7, 21).fill_(255);
  for (int row = 8; row < 24; ++row) seven[0][row].narrow(0, 22 - row / 2, 3).fill_(255);
  zoo::write_file(folder / "seven.png", png_bytes(seven));
  fs::create_directory(folder / "mnist");  // A folder of data does not hide the model.
  EXPECT_THAT(zoo({"predict", "mnist", "seven.png"}).output, HasSubstr("seven.png: 7\n  rule "));
  EXPECT_THAT(zoo({"derive", "mnist", "x", "--from", "7", "--with", "c1=0"}).errors,
              HasSubstr("is a ready model, and stays as it is"));
  EXPECT_THAT(zoo({"predict", "minst", "seven.png"}).errors,
              HasSubstr("The ready models are: binary-cifar10, cifar10, mnist, sums-to-odd"));

  fs::copy(BOAT_FIXTURES "/version4/binary", folder / "mnist");  // A user's own model does.
  EXPECT_THAT(zoo({"predict", "mnist", "seven.png"}).output, testing::Not(HasSubstr("rule")));
}

TEST_F(Command, TrainsUsesAndScoresAConstraintModel) {
  const auto trained = zoo({"train", "sudoku", "--unlabelled", "200", "--epochs", "1", "--set",
                            "blanks=12", "--set", "depth=2", "--out", "model", "--json"});
  const auto json = zoo::Json::parse(trained.output);
  EXPECT_GT(json.at("label_accuracy"), 0.95);
  EXPECT_GT(json.at("seconds"), 0);
  EXPECT_GT(json.at("label_accuracy"), json.at("untrained_accuracy"));
  EXPECT_THAT(zoo({"eval", "model"}).output,
              testing::ContainsRegex("boards solved +(9[5-9]|100)\\.[0-9]+%"));
  const auto puzzles = zoo::make_puzzles(1, 12);
  zoo::write_file(folder / "a.csv", zoo::board_text(puzzles.givens));
  EXPECT_EQ(zoo({"predict", "model", "a.csv"}).output,
            zoo::board_text(puzzles.solutions) + " solved\n");
  EXPECT_THAT(zoo({"predict", "model", "a.csv", "--correct", "c1=1"}).errors,
              HasSubstr("no concepts to correct"));
  EXPECT_THAT(zoo({"train", "mnist-sum"}).errors, HasSubstr("mnist, mnist-add, shortest-path"));
}

TEST_F(Command, PrintsLearnedRulesBesideTheTrueOnesAndKeepsEarlierRuns) {
  for (const auto* run : {"runs/synthetic-1", "runs/synthetic-2"}) {
    const auto outcome = zoo({"train", "synthetic", "--terms", "1", "--length", "1"});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_THAT(outcome.output, testing::ContainsRegex("if .*x[0-9]+ then 1 +if .*x[0-9]+ then 1"));
    for (const auto* file :
         {"rules.txt", "weights.safetensors", "model.json", "metrics.json", "report.html"}) {
      EXPECT_TRUE(fs::exists(folder.path() / run / file)) << run << '/' << file;
    }
  }
  EXPECT_THAT(zoo({"train", "synthetic", "--resume"}).errors,
              HasSubstr("Resuming runs/synthetic-2"));
}

TEST_F(Command, PrintsOneJsonObjectAndNothingElse) {
  const auto outcome =
      zoo({"train", "synthetic", "--variables", "6", "--label-noise", "0.1", "--epochs", "2",
           "--method", "ste", "--seed", "010", "--set", "rules=8", "--device", "cpu", "--json"});
  const auto json = zoo::Json::parse(outcome.output);
  for (const auto* key : {"test_accuracy", "rules", "conditions", "seconds"}) {
    EXPECT_TRUE(json.at(key).is_number()) << key;
  }
  EXPECT_EQ(json.at("method"), "ste");
  EXPECT_EQ(json.at("seed"), 10);
  EXPECT_EQ(json.at("settings").at("label_noise"), 0.1);
  EXPECT_EQ(json.at("settings").at("rules"), 8);
}

TEST_F(Command, GoesOnExactlyAfterCtrlCOrAKill) {
  ASSERT_EQ(zoo({"train", "synthetic", "--epochs", "200", "--out", "whole"}).status, 0);
  const auto stopped = interrupt("stopped", SIGINT);
  EXPECT_EQ(stopped.status, 130);
  EXPECT_THAT(stopped.errors, HasSubstr("--resume"));
  EXPECT_EQ(interrupt("killed", SIGKILL).status, -SIGKILL);
  for (const std::string out : {"stopped", "killed"}) {
    const auto resumed = zoo({"train", "synthetic", "--out", out, "--resume"});
    EXPECT_EQ(resumed.status, 0);
    EXPECT_THAT(resumed.errors, testing::ContainsRegex("at step [1-9][0-9]* of"));
    EXPECT_TRUE(zoo::read_file(folder / (out + "/weights.safetensors")) ==
                zoo::read_file(folder / "whole/weights.safetensors"));
  }
}

TEST_F(Command, PredictsExplainsCorrectsAndTakesANewClass) {
  write_files(folder.path(), image_files("photos/", 8));
  write_files(folder.path(), {{"colours.csv", "warm,cool,class\n1,0,red\n0,0,green\n0,1,blue\n"}});
  ASSERT_EQ(zoo({"train", "images", "--data", "photos", "--concept-table", "colours.csv", "--out",
                 "model", "--epochs", "400", "--set", "width=4"})
                .status,
            0);
  const auto predict = [&](Words options) {
    options.insert(options.begin(), {"predict", "model", "photos/red/0.png", "--json"});
    return zoo::Json::parse(zoo(options).output).at("predictions").at(0);
  };
  const auto plain = predict({});
  EXPECT_EQ(plain.at("class"), "red");
  EXPECT_EQ(plain.at("fired"), true);
  EXPECT_THAT(plain.at("rule").get<std::string>(), testing::EndsWith("then red"));
  EXPECT_EQ(plain.at("concepts").dump(), R"({"warm":1,"cool":0})");
  EXPECT_EQ(predict({"--correct", "warm=0"}).at("class"), "green");
  EXPECT_THAT(zoo({"predict", "model", "photos/blue/2.png"}).output, HasSubstr("warm=0 cool=1"));
  EXPECT_THAT(zoo({"predict", "model", "x.png", "--correct", "hot=1"}).errors,
              HasSubstr("no concept 'hot'"));

  EXPECT_THAT(zoo({"derive", "model", "purple", "--from", "red", "--with", "cool=1"}).output,
              HasSubstr("then purple"));
  EXPECT_EQ(predict({}).at("class"), "red");
  EXPECT_EQ(predict({"--correct", "cool=1"}).at("class"), "purple");
  const auto scored = zoo({"eval", "model", "--data", "photos", "--figures", "plots", "--json"});
  EXPECT_EQ(zoo::Json::parse(scored.output).at("test_accuracy"), 1.0);
  EXPECT_THAT(zoo::read_file(folder / "plots/corrections.svg"), HasSubstr("model, by rule"));

  // New images are all scored, those of the new class too.
  write_files(folder.path(), image_files("new/", 8));
  write_files(folder.path(), {{"new/purple/1.png", png_bytes(tinted(0, 8))}});
  const auto fresh = zoo({"eval", "model", "--data", "new", "--json"});
  EXPECT_EQ(zoo::Json::parse(fresh.output).at("held_out_examples"), 25);
}

TEST_F(Command, SaysInWordsThatTrainingWentWrong) {
  const auto outcome = zoo({"train", "synthetic", "--epochs", "2", "--set", "threshold=1", "--set",
                            "selection_probability=0"});
  EXPECT_THAT(outcome.errors, HasSubstr("No bit flipped"));
  EXPECT_THAT(outcome.errors, HasSubstr("Dead rules"));
}

TEST_F(Command, TheComparisonWritesItsTableAndCurves) {
  const auto program = this_program().replace_filename("boat_compare");
  if (!fs::exists(program)) GTEST_SKIP() << "the benchmarks are not built";
  const auto outcome =
      Process({program, "xor2d", "--seeds", "1", "--out", "."}, folder.path()).wait();
  EXPECT_THAT(outcome.output, testing::ContainsRegex("xor2d . BOAT . [0-9e.-]+ . 1/1"));
  EXPECT_EQ(zoo::read_file(folder / "table.md"), outcome.output);
  EXPECT_THAT(zoo::read_file(folder / "xor2d-accuracy.svg"), HasSubstr("DNF-Real"));
}

TEST_F(Command, BadInputGetsOneShortMessageAndLeavesNothingBehind) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"train", "mnits"}, "no registered benchmark 'mnits'"},
      {{"train", "images"}, "needs --data"},
      {{"train", "xor2d", "--head", "tree"},
       "no head 'tree'. It must be dnf, linear, mlp, senn or blackbox"},
      {{"train", "xor2d", "--head", "mlp", "--method", "ste"}, "this head and encoder have none"},
      {{"train", "xor2d", "--set", "rate=fast"}, "rate must be a number"},
      {{"predict", "absent", "image.png"}, "absent/model.json"},
      {{"train", "mnist", "--data", "."}, "train-images-idx3-ubyte is missing"},
      {{"train", "xor2d", "--method", "sgd"}, "no method 'sgd'. It must be boat, ste or real"},
      {{"train", "xor2d", "--recipe", "best"}, "no recipe 'best'. It must be default or paper"},
      {{"train", "xor2d", "--epochs", "many"}, "--epochs"},
      {{"train", "xor2d", "--seed", "-1"}, "--seed"},
      {{"train", "xor2d", "--set", "rate"}, "NAME=VALUE"},
      {{"train", "xor2d", "--resume"}, "no run of xor2d"},
      {{"train", "synthetic", "--label-noise", "nan"}, "label"}};
  for (const auto& [arguments, message] : cases) {
    const auto outcome = zoo(arguments);
    EXPECT_GT(outcome.status, 0) << message;
    EXPECT_EQ(outcome.output, "");
    EXPECT_THAT(outcome.errors, HasSubstr(message));
    EXPECT_LE(std::ranges::count(outcome.errors, '\n'), 2) << outcome.errors;
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace boat::test

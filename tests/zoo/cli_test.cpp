#include <chrono>
#include <csignal>
#include <thread>

#include <boat/zoo/train/files.h>
#include <boat/zoo/train/json.h>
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

  /// Sends a signal to a long run once it has a checkpoint.
  [[nodiscard]] Outcome interrupt(const std::string& out, int signal) const {
    auto process = start({"train", "synthetic", "--epochs", "200", "--out", out});
    const auto checkpoint = folder / (out + "/checkpoint.safetensors");
    for (int tries = 0; tries < 30'000 && !fs::exists(checkpoint); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    process.send(signal);
    return process.wait();
  }

  ScratchFolder folder;
};

TEST_F(Command, ListsTheBenchmarks) {
  const auto text = zoo({"list"}).output;
  for (const auto* name : {"synthetic", "xor2d", "mnist"}) EXPECT_THAT(text, HasSubstr(name));
  EXPECT_EQ(zoo::Json::parse(zoo({"list", "--json"}).output).at("benchmarks").size(), 3);
}

TEST_F(Command, PrintsLearnedRulesBesideTheTrueOnesAndKeepsEarlierRuns) {
  for (const auto* run : {"runs/synthetic-1", "runs/synthetic-2"}) {
    const auto outcome = zoo({"train", "synthetic", "--terms", "1", "--length", "1"});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_THAT(outcome.output, testing::ContainsRegex("if .*x[0-9]+ then 1 +if .*x[0-9]+ then 1"));
    for (const auto* file : {"rules.txt", "weights.safetensors", "model.json", "metrics.json"}) {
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
    EXPECT_EQ(zoo({"train", "synthetic", "--out", out, "--resume"}).status, 0);
    EXPECT_TRUE(zoo::read_file(folder / (out + "/weights.safetensors")) ==
                zoo::read_file(folder / "whole/weights.safetensors"));
  }
}

TEST_F(Command, BadInputGetsOneShortMessageAndLeavesNothingBehind) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"train", "mnits"}, "no benchmark 'mnits'"},
      {{"train", "mnist"}, "needs --data"},
      {{"train", "mnist", "--data", "."}, "train-images-idx3-ubyte is missing"},
      {{"train", "xor2d", "--method", "sgd"}, "method must be boat, ste or real"},
      {{"train", "xor2d", "--recipe", "best"}, "recipe must be default or paper"},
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

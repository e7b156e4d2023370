#include <torch/nn/modules/linear.h>

#include <boat/modules/rule_text.h>
#include <boat/zoo/tasks/score.h>
#include <boat/zoo/train/files.h>
#include <boat/zoo/train/model_folder.h>
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

zoo::TrainedModel small_model(const std::string& encoder, Method method = Method::Boat) {
  const zoo::Architecture architecture{
      .encoder = encoder,
      .input_shape =
          encoder == "linear" ? std::vector<std::int64_t>{3} : std::vector<std::int64_t>{3, 9, 31},
      .width = 2,
      .dnf = {.concepts = 4, .classes = 3, .rules = 5, .selection_probability = 0.5},
      .method = method};
  auto network = zoo::build(architecture);
  return {architecture, network, network->dnf->extract_rules(), {{"seed", 1}}, {{"rules", 2}}};
}

at::Tensor batch_for(const zoo::TrainedModel& model) {
  auto shape = model.architecture.input_shape;
  shape.insert(shape.begin(), 20);
  return at::rand(shape);
}

TEST(NeuralDnf, WrapsAnyEncoderAndClonesIt) {
  const torch::nn::Linear encoder(3, 4);
  zoo::NeuralDnf model(torch::nn::AnyModule(encoder),
                       modules::DnfOptions{.concepts = 4, .classes = 2});
  const auto inputs = at::randn({8, 3});
  model(inputs).sum().backward();
  EXPECT_GT(encoder->weight.grad().abs().sum().item<double>(), 0);

  model->eval();
  const auto copy = std::dynamic_pointer_cast<zoo::NeuralDnfImpl>(model->clone());
  const auto expected = model->concepts(inputs);
  encoder->weight.detach().neg_();
  EXPECT_TRUE(same(copy->concepts(inputs), expected));
  EXPECT_FALSE(same(model->concepts(inputs), expected));
}

TEST(ModelFolder, GivesBackTheSameModel) {
  for (const auto* encoder : {"linear", "lenet", "convnet", "vgg", "resnet18"}) {
    auto saved = small_model(encoder, Method::Ste);
    const auto inputs = batch_for(saved);
    saved.network(inputs);  // Moves the running statistics.
    const ScratchFolder folder;
    zoo::save_model(folder.path(), saved);
    auto loaded = zoo::load_model(folder.path());
    EXPECT_TRUE(same(state_dict(*loaded.network), state_dict(*saved.network)));
    EXPECT_TRUE(same(state_dict(*loaded.network->clone()), state_dict(*saved.network)));
    EXPECT_EQ(loaded.rules, saved.rules);
    EXPECT_EQ(loaded.training, saved.training);
    EXPECT_EQ(loaded.metrics, saved.metrics);
    EXPECT_EQ(loaded.predict(inputs), saved.predict(inputs));
    EXPECT_ERROR("takes a batch of inputs of shape", loaded.predict(inputs[0]));
    EXPECT_ERROR("the model takes floats", loaded.predict(inputs.to(at::kByte)));
  }
}

TEST(ModelFolder, EditedRulesTakeEffectAndAreNeverOverwritten) {
  const auto model = small_model("linear");
  const ScratchFolder folder;
  EXPECT_FALSE(zoo::save_model(folder.path(), model));
  EXPECT_FALSE(zoo::save_model(folder.path(), model));
  const auto edited = modules::to_text(
      modules::RuleSet(model.rules.atoms(), model.rules.classes(), {{.label = 2}}));
  zoo::write_file(folder / "rules.txt", edited);
  EXPECT_THAT(zoo::load_model(folder.path()).predict(batch_for(model)), testing::Each(2));
  EXPECT_EQ(zoo::read_file(zoo::save_model(folder.path(), model).value()), edited);
}

TEST(ModelFolder, NamesTheFileThatIsWrong) {
  const ScratchFolder folder;
  zoo::save_model(folder / "other", small_model("lenet"));
  const auto load_with = [&](const std::string& name, const std::string& bytes) {
    zoo::save_model(folder.path(), small_model("linear"));
    zoo::write_file(folder / name, bytes);
    return zoo::load_model(folder.path());
  };
  EXPECT_ERROR("model.json is missing", zoo::load_model(folder / "absent"));
  EXPECT_ERROR("model.json: it has format version 4",
               load_with("model.json", R"({"format_version": 4})"));
  EXPECT_ERROR("model.json: [json.exception.parse_error", load_with("model.json", "{"));
  EXPECT_ERROR(
      "weights.safetensors: boat::load_state_dict",
      load_with("weights.safetensors", zoo::read_file(folder / "other/weights.safetensors")));
  EXPECT_ERROR("rules.txt, line 1", load_with("rules.txt", "if c1 then 0"));
  EXPECT_ERROR(
      "rules.txt: the atoms must stay in the encoder's order",
      load_with("rules.txt", to_text(modules::RuleSet({"c2", "c1", "c3", "c4"}, {"x"}, {}))));
  EXPECT_ERROR("rules.txt has 1 atoms, but the model has 4",
               load_with("rules.txt", modules::to_text(modules::RuleSet({"a"}, {"x"}, {}))));
}

TEST(Score, SilenceIsAnAnswerOnlyBetweenTwoClasses) {
  const auto decided = [](const std::vector<std::string>& classes) {
    const modules::RuleSet rules({"a"}, classes, {{1, {{0, false}}}}, {.default_class = 0});
    const std::vector<std::int64_t> labels{0};
    return zoo::score(rules, modules::BitMatrix(1, 1), labels).accuracy_without_fallback;
  };
  EXPECT_EQ(decided({"x", "y"}), 1);
  EXPECT_EQ(decided({"x", "y", "z"}), 0);
}

TEST(Score, SeparatesWhatTheRulesDecideFromWhatThePolicyDoes) {
  const modules::RuleSet rules({"a", "b"}, {"x", "y"}, {{0, {{0, false}}}, {1, {{1, false}}}});
  const modules::BitMatrix rows(at::tensor({1, 0, /**/ 0, 1, /**/ 1, 1, /**/ 0, 0}).view({4, 2}));
  const std::vector<std::int64_t> labels{1, 1, 1, 0};
  const auto result = zoo::score(rules, rows, labels);
  EXPECT_EQ(result.accuracy, 0.5);
  EXPECT_EQ(result.exactly_one_fires, 0.5);
  EXPECT_EQ(result.accuracy_without_fallback, 0.25);
  EXPECT_THAT(zoo::prefer_precise_classes(rules, rows, labels).policy().preference,
              testing::ElementsAre(1, 0));
}

}  // namespace
}  // namespace boat::test

#include <boat/modules/rule_text.h>
#include <boat/zoo/analysis/chart.h>
#include <boat/zoo/analysis/corrections.h>
#include <boat/zoo/analysis/faithfulness.h>
#include <boat/zoo/analysis/report.h>
#include "support/assertions.h"

namespace boat::test {
namespace {

using testing::HasSubstr;

zoo::Architecture four_concepts(zoo::Head head) {
  return {
      .encoder = "linear", .input_shape = {2}, .dnf = {.concepts = 4, .classes = 3}, .head = head};
}

zoo::TrainedModel model_with_rules() {
  const auto architecture = four_concepts(zoo::Head::Dnf);
  return {architecture, zoo::build(architecture),
          modules::parse_rules("boat rules 1\natoms: a, b, c, d\nclasses: x, y, z\n"
                               "when several fire: prefer x, y, z\nwhen none fires: nearest\n"
                               "if a and not b then x\nif not a and not b then y\nif b then z"),
          zoo::Json::object(), zoo::Json::object()};
}

zoo::TrainedModel baseline(zoo::Head head) {
  auto model = model_with_rules();
  model.architecture = four_concepts(head);
  model.network = nullptr;
  model.baseline = zoo::build_baseline(model.architecture);
  return model;
}

zoo::Readout readout_of(const std::vector<float>& values) {
  const auto concepts = at::tensor(values).view({-1, 4});
  return {concepts, concepts};
}

TEST(Faithfulness, IsTheMeanCorrelationOfTheRowsThatVary) {
  const auto relevance = at::tensor({1., 2., 3., 1., 2., 3., 1., 2., 3., 5., 5., 5.}).view({4, 3});
  const auto drops = at::tensor({0., 2., 4., 1., 0., 1., 7., 7., 7., 1., 2., 3.}).view({4, 3});
  const auto score = zoo::faithfulness(relevance, drops);
  EXPECT_NEAR(score.mean, 0.5, 1e-12);
  EXPECT_NEAR(score.deviation, 0.5, 1e-12);
  EXPECT_EQ(score.undefined, 2);
}

TEST(Faithfulness, ZeroingAConceptMattersOnlyIfTheRuleAsksForIt) {
  const auto model = model_with_rules();
  const auto readout = readout_of({1, 0, 1, 1, 0, 1, 1, 0});
  EXPECT_TRUE(close(zoo::probability_drops(model, readout), at::eye(2, 4), 0));
  EXPECT_TRUE(close(zoo::relevances(model, readout).at("marginal difference")[0],
                    at::tensor({0.5, 0.5, 0.0, 0.0}), 0));
}

TEST(Faithfulness, ADefaultClassCountsAsFiringWhenNoRuleDoes) {
  auto model = model_with_rules();
  model.rules = {model.rules.atoms(), {"no", "yes"}, {{1, {{0, true}}}}, {.default_class = 0}};
  EXPECT_TRUE(close(zoo::probability_drops(model, readout_of({1, 1, 0, 0})), at::eye(1, 4), 0));
}

TEST(Faithfulness, TheLinearHeadsClosedFormsMatchGradientsAlongPaths) {
  auto model = baseline(zoo::Head::Linear);
  const auto readout = model.read(at::randn({6, 2}));
  const auto predicted = at::tensor(model.classify(readout)).unsqueeze(1);
  const auto gradient_at = [&](const at::Tensor& concepts) {
    const auto point = concepts.clone().requires_grad_();
    model.baseline->classify(point, {}).gather(1, predicted).sum().backward();
    return point.grad();
  };
  const auto along_path_from = [&](const at::Tensor& start) {
    const auto way = readout.concepts - start;
    return way * (gradient_at(start + way / 4) + gradient_at(start + 3 * way / 4)) / 2;
  };
  auto expected_shap = at::zeros({6, 4});
  for (const auto& start : readout.concepts.unbind()) expected_shap += along_path_from(start) / 6;
  const auto found = zoo::relevances(model, readout);
  EXPECT_TRUE(close(found.at("guided backpropagation"), gradient_at(readout.concepts), 1e-5));
  EXPECT_TRUE(close(found.at("integrated gradients"), along_path_from(at::zeros({4})), 1e-5));
  EXPECT_TRUE(close(found.at("gradient SHAP"), expected_shap, 1e-5));
}

TEST(Faithfulness, SennsRelevancesAddUpToItsLogit) {
  auto model = baseline(zoo::Head::Senn);
  const auto inputs = at::randn({6, 2});
  const auto readout = model.read(inputs);
  const auto weights = zoo::relevances(model, readout).at("relevances");
  EXPECT_TRUE(close((weights * readout.concepts).sum(1), model.baseline(inputs).amax(1), 1e-5));
}

TEST(Corrections, CheckingTheDecidingRuleFindsTheMistakeFirst) {
  const auto truth = at::tensor({1, 0, 0, 0}).expand({50, 4});
  const auto wrong = at::tensor({1.F, 1.F, 0.F, 0.F}).repeat({50, 1});
  const std::vector<std::int64_t> labels(50, 0);
  const auto curve = [&](zoo::CheckOrder order) {
    return zoo::accuracy_by_corrections(model_with_rules(), {wrong, wrong}, truth, labels, order);
  };
  EXPECT_THAT(curve(zoo::CheckOrder::ByRule), testing::ElementsAre(0, 1, 1, 1, 1));
  const auto at_random = curve(zoo::CheckOrder::Random);
  EXPECT_NEAR(at_random[2], 0.5, 0.25);
  EXPECT_EQ(at_random[4], 1);
}

TEST(Report, ShowsCoverageAndLinesAndKeepsNamesAsText) {
  auto model = model_with_rules();
  model.rules = {{"<b>a", "b", "c", "d"}, {"</svg><script>", "y&z", "z"}, model.rules.rules()};
  model.metrics = {{"problems", {"<script>"}}, {"<script>", "<script>"}};
  const zoo::Examples examples{at::randn({3, 2}), at::tensor({0, 0, 2}, at::kLong)};
  const auto page = zoo::html_report(
      model, examples, readout_of({1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0}), zoo::Json::array());
  EXPECT_THAT(page, HasSubstr("<td>if b then z</td><td>2</td><td>100.00%</td><td>50.00%</td>"));
  EXPECT_THAT(page, HasSubstr("Decision lines"));
  EXPECT_THAT(page, HasSubstr("class y&#38;z"));
  for (const auto* markup : {"<script", "<b>"}) EXPECT_THAT(page, testing::Not(HasSubstr(markup)));
}

TEST(Report, ShowsWhatEachRuleDecidesAndWhatIsConfused) {
  const zoo::Examples examples{at::arange(8.0).view({4, 2}), at::tensor({0, 0, 2, 2}, at::kLong)};
  const auto page = zoo::html_report(model_with_rules(), examples,
                                     readout_of({1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0}),
                                     zoo::Json::array());
  EXPECT_THAT(
      page, HasSubstr("<td>if b then z</td><td>3</td><td>100.00%</td><td>66.67%</td>"
                      "<td>2<br><small>row 2 (4, 5)</small><br><small>row 3 (6, 7)</small><br></td>"
                      "<td>1<br><small>row 1 (2, 3) is x</small><br></td>"));
  for (const auto* cell :
       {"x taken for x: 1 of 2", "x taken for z: 1 of 2", "z taken for z: 2 of 2"}) {
    EXPECT_THAT(page, HasSubstr(cell));
  }
  EXPECT_THAT(page, testing::Not(HasSubstr("z taken for x")));
}

TEST(Report, FoldsManyClassesAwayAndListsTheirCommonestMistakes) {
  auto model = model_with_rules();
  model.architecture.encoder = "lenet";
  model.rules = {model.rules.atoms(), modules::numbered_names("<i>", 200, 0), model.rules.rules()};
  const zoo::Examples examples{at::zeros({3, 1, 4, 4}, at::kByte),
                               at::tensor({0, 150, 150}, at::kLong)};
  const auto page = zoo::html_report(
      model, examples, readout_of({1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0}), zoo::Json::array());
  EXPECT_THAT(page, HasSubstr("&#62;150</td><td>&#60;i&#62;2</td><td>2 of 2</td>"));
  EXPECT_THAT(page, HasSubstr("<summary>&#60;i&#62;199: no rules</summary>"));
  EXPECT_THAT(page, HasSubstr("\"><figcaption>&#60;i&#62;150</figcaption>"));
  EXPECT_THAT(page, testing::Not(HasSubstr("<i>")));
}

TEST(Chart, SurvivesNoPointsAConstantAndNotANumber) {
  const auto svg = zoo::to_svg(
      zoo::LineChart{"", "", {{"none"}, {"flat", {1, 2, 3}, {0.2, std::nan(""), 0.2}}}});
  EXPECT_THAT(svg, HasSubstr(">0.2</text>"));
  EXPECT_THAT(svg, testing::Not(testing::ContainsRegex("nan|inf")));
}

}  // namespace
}  // namespace boat::test

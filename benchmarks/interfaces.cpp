// The C++ side of interfaces.py: the jobs of features.py, on the files that those write.
//
//   boat_interfaces                Lists the features.
//   boat_interfaces FEATURE SIZE   Prints the milliseconds of the median call.

#include <torch/torch.h>

#include <chrono>
#include <iostream>

#include <boat/boat.h>
#include <boat/detail/files.h>
#include <boat/modules/cnf_loss.h>
#include <boat/modules/dimacs.h>
#include <boat/modules/dnf_loss.h>
#include <boat/modules/enforce.h>
#include <boat/modules/refine.h>
#include <boat/modules/rule_logic.h>
#include <boat/modules/rule_text.h>
#include <boat/zoo/tables/fit.h>
#include <boat/zoo/tables/reader.h>
#include <boat/zoo/tables/rule_file.h>
#include <boat/zoo/train/model_folder.h>

namespace {

namespace modules = boat::modules;
namespace nn = torch::nn;
namespace tables = boat::zoo::tables;

using Work = std::function<void()>;

Work training(nn::Module& model, const std::function<at::Tensor()>& loss) {
  return [loss, optimizer = std::make_shared<boat::Optimizer>(model)] {
    optimizer->zero_grad();
    loss().backward();
    optimizer->step();
  };
}

template <typename Layer>
nn::Sequential stack(std::int64_t count) {
  nn::Sequential model;
  while (std::ssize(*model) < count) model->push_back(Layer(72, 72));
  return model;
}

modules::RuleSet stored_rules() {
  return modules::parse_rules(boat::detail::read_file("set.rules"));
}

modules::BitMatrix random_rows(std::int64_t count) {
  return modules::BitMatrix(at::rand({count, 150}) < 0.5);
}

Work train(std::int64_t width) {
  nn::Sequential model(boat::BinaryLinear(600, width), nn::ReLU(), boat::BinaryLinear(width, 10));
  return training(*model, [model = model.ptr(), inputs = at::randn({48, 600})] {
    return model->forward(inputs).square().mean();
  });
}

Work optimizer(std::int64_t count) {
  const auto model = stack<boat::BinaryLinear>(count);
  for (auto& each : model->parameters()) each.mutable_grad() = at::randn_like(each);
  return [=] { boat::Optimizer(*model.ptr()).step(); };
}

Work flip_ratio(std::int64_t count) {
  const auto bits = at::zeros(count);
  bits.mutable_grad() = at::zeros(count);
  return [bop = std::make_shared<boat::Bop>(std::vector{bits},
                                            boat::BopOptions{.flip_ratio = 0.01})] { bop->step(); };
}

Work save_and_load(std::int64_t count) {
  return [model = stack<boat::BinaryLinear>(count).ptr()] {
    boat::save_packed(*model, "model.packed");
    boat::load_packed(*model, "model.packed");
  };
}

// These two work in place, so they are timed with a copy, as in Python.
Work pack(std::int64_t count) {
  return [model = stack<boat::BinaryLinear>(count)] { boat::pack(*model->clone()); };
}

Work binarize(std::int64_t count) {
  return [model = stack<nn::Linear>(count)] {
    boat::binarize(std::dynamic_pointer_cast<nn::SequentialImpl>(model->clone()));
  };
}

Work dnf(std::int64_t rules) {
  modules::Dnf layer({.concepts = 60, .rules = rules});
  return training(
      *layer, [layer, concepts = at::rand({96, 60}).round(), targets = at::rand({96, 1}).round()] {
        return dnf_loss(*layer, layer->weights(), concepts, targets, 0.5);
      });
}

Work read_dimacs(std::int64_t /*clauses*/) {
  return [] { modules::read_dimacs("formula.cnf"); };
}

Work cnf_loss(std::int64_t /*clauses*/) {
  const modules::CnfLoss loss(modules::read_dimacs("formula.cnf"));
  return [=, logits = at::randn({48, loss->cnf().atoms()}).requires_grad_()] {
    loss(logits).backward();
  };
}

Work decode(std::int64_t batch) {
  return [loss = modules::CnfLoss(modules::read_dimacs("formula.cnf")),
          logits = at::randn({batch, 36})] { std::ignore = loss->decode(logits); };
}

Work simplify(std::int64_t /*count*/) {
  return [rules = stored_rules()] { modules::simplify(rules); };
}

Work equivalent(std::int64_t /*count*/) {
  const auto rules = stored_rules();
  return [=, simple = modules::simplify(rules)] { modules::equivalent(rules, simple); };
}

Work check(std::int64_t /*count*/) {
  return [rules = stored_rules(), ban = modules::read_dimacs("ban.cnf")] {
    std::ignore = rules.check(ban);
  };
}

Work enforce(std::int64_t /*count*/) {
  const auto rules = stored_rules();
  const auto rows = random_rows(5000);
  return [=, ban = modules::read_dimacs("ban.cnf"), labels = rules.predict(rows)] {
    modules::enforce(rules, ban, rows, labels);
  };
}

Work rule_set(std::int64_t count) {
  return [rules = stored_rules(), rows = at::rand({count, 150}).round()] {
    std::ignore = rules.predict(modules::BitMatrix(rows));
  };
}

Work refine(std::int64_t count) {
  const auto truth = stored_rules();
  const auto rows = random_rows(count);
  const modules::RuleSet start(truth.atoms(), truth.classes(), {}, truth.policy());
  return [=, labels = truth.predict(rows)] { modules::refine(start, rows, labels); };
}

Work fit(std::int64_t /*rows*/) {
  return
      [table = tables::read_table("table.csv", {.target = "y"}).table] { tables::fit(table, "y"); };
}

Work predict(std::int64_t /*rows*/) {
  return [model = tables::load("table.rules"), table = tables::read_table("table.csv").table] {
    std::ignore = model.predict(table);
  };
}

Work zoo_predict(std::int64_t count) {
  return [model = boat::zoo::load_model("mnist"), images = at::rand({count, 1, 28, 28})] {
    std::ignore = model.predict(images);
  };
}

/// Times as interfaces.py does: the first call only warms up, unless it takes over a second.
double median_milliseconds(const Work& work) {
  std::vector<double> times;
  double total = 0;
  do {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
    total += times.back();
  } while (total - times[0] < 200 && total < 1000);
  if (times.size() > 1) times.erase(times.begin());
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::map<std::string, Work (*)(std::int64_t)> features{{"train", train},
                                                               {"optimizer", optimizer},
                                                               {"flip_ratio", flip_ratio},
                                                               {"save_and_load", save_and_load},
                                                               {"pack", pack},
                                                               {"binarize", binarize},
                                                               {"dnf", dnf},
                                                               {"read_dimacs", read_dimacs},
                                                               {"cnf_loss", cnf_loss},
                                                               {"decode", decode},
                                                               {"simplify", simplify},
                                                               {"equivalent", equivalent},
                                                               {"check", check},
                                                               {"enforce", enforce},
                                                               {"rule_set", rule_set},
                                                               {"refine", refine},
                                                               {"fit", fit},
                                                               {"predict", predict},
                                                               {"zoo_predict", zoo_predict}};
  if (argc == 3) {
    std::cout << median_milliseconds(features.at(argv[1])(std::stoll(argv[2]))) << '\n';
  } else {
    for (const auto& [name, prepare] : features) std::cout << name << '\n';
  }
}

#pragma once

#include <boat/zoo/data/dataset.h>
#include <boat/zoo/models/architecture.h>
#include <boat/zoo/tasks/score.h>
#include <boat/zoo/train/task.h>

namespace boat::zoo {

struct DnfTaskOptions {
  double regularization = 1e-4;  ///< The weight of DnfWeights::regularizer() in the loss.
  /// The share of training after which the regularizer stops. Where the data is fitted, it is the
  /// only gradient left and keeps breaking good rules; without it, training ends on them.
  double regularize_until = 0.8;
  double shift = 0;  ///< For images: see random_affine().
  double warp = 0;   ///< For images: see random_affine().
  /// The thesis's policy. Otherwise the most precise class wins, and the nearest if none fires.
  bool first_class_wins = false;
};

/// Classification by a NeuralDnf, under the squared error summed over classes.
class DnfTask : public Task {
 public:
  /// Builds the model, with the input shape and classes that the data has. Two classes share one
  /// output.
  /// @throws c10::ValueError If an option is out of range.
  DnfTask(Dataset data, Architecture architecture, const DnfTaskOptions& options,
          at::Device device);

  torch::nn::Module& model() override { return *network_; }
  [[nodiscard]] std::int64_t size() const override { return data_.train.size(); }
  at::Tensor loss(const at::Tensor& indices, double progress) override;

  /// Returns the model's simplified rules, with a policy chosen on training data.
  modules::RuleSet extract_rules();

  /// Scores rules on the hard concepts of the held-out examples.
  Score evaluate(const modules::RuleSet& rules);

  /// Says what each concept means, as in `c1: y > x`, where the encoder is linear in two inputs.
  std::vector<std::string> describe_concepts();

  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  [[nodiscard]] const NeuralDnf& network() const { return network_; }

 private:
  modules::BitMatrix hard_concepts(const at::Tensor& inputs);

  Dataset data_;
  Architecture architecture_;
  DnfTaskOptions options_;
  at::Device device_;
  NeuralDnf network_ = nullptr;
  at::Tensor inputs_;   ///< The training inputs, on the device.
  at::Tensor targets_;  ///< What should fire for each, [count, outputs].
};

}  // namespace boat::zoo

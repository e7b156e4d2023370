#include <boat/zoo/train/trainer.h>

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <algorithm>
#include <array>

#include <random>

#include <boat/schedule.h>
#include <boat/zoo/detail/check_range.h>

namespace boat::zoo {
namespace {

constexpr std::int64_t kMostEpochs = 1'000'000;

/// Returns the learning rate's factor, as of the middle of a step.
double warm_cosine(std::int64_t step, std::int64_t steps) {
  constexpr double kWarmUp = 0.03;
  const double progress = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
  return std::min(progress / kWarmUp, cosine_schedule(2 * steps)(2 * step + 1));
}

/// A function of the seed and the epoch alone, so that a checkpoint need not hold it.
at::Tensor shuffle(std::int64_t size, std::uint32_t seed, std::int64_t epoch) {
  std::array<std::uint32_t, 1> mixed{};
  std::seed_seq{seed, static_cast<std::uint32_t>(epoch)}.generate(mixed.begin(), mixed.end());
  return at::randperm(size, at::detail::createCPUGenerator(mixed[0]));
}

/// Returns the default generators that training on `device` draws from, by key.
std::map<std::string, at::Generator> generators(at::Device device) {
  std::map<std::string, at::Generator> found;
  for (const auto each : {at::Device(at::kCPU), device}) {
    found["generator." + c10::DeviceTypeName(each.type(), /*lower_case=*/true)] =
        at::globalContext().defaultGenerator(each);
  }
  return found;
}

void insert_part(StateDict& state, const std::string& prefix, const StateDict& part) {
  for (const auto& [name, tensor] : part) state[prefix + name] = tensor;
}

StateDict extract_part(const StateDict& state, const std::string& prefix) {
  StateDict part;
  for (const auto& [name, tensor] : state) {
    if (name.starts_with(prefix)) part[name.substr(prefix.size())] = tensor;
  }
  return part;
}

}  // namespace

Trainer::Trainer(Task& task, const TrainingOptions& options, std::uint32_t seed)
    : task_(&task),
      options_(options),
      seed_(seed),
      optimizer_(task.model(), options.optimizer),
      device_(task.model().parameters().front().device()) {
  check_range("epochs", options.epochs, 1, kMostEpochs);
  // Batch normalisation needs two examples.
  TORCH_CHECK_VALUE(options.batch_size >= 2, "batch_size must be at least 2, got ",
                    options.batch_size);
  TORCH_CHECK_VALUE(task.size() >= 2, "training needs at least 2 examples, got ", task.size());
  steps_per_epoch_ = std::max<std::int64_t>(1, task.size() / options.batch_size);
  options_.epochs =
      std::max(options.epochs, (options.least_steps + steps_per_epoch_ - 1) / steps_per_epoch_);
}

at::Tensor Trainer::next_batch() {
  const auto size = task_->size();
  const auto batch = steps_done_ % steps_per_epoch_;
  if (batch == 0 || !order_.defined()) {
    order_ = shuffle(size, seed_, steps_done_ / steps_per_epoch_);
    if (device_.is_cuda()) order_ = order_.pin_memory();  // So that the copy need not wait.
    order_ = order_.to(device_, /*non_blocking=*/true);
  }
  return order_.slice(0, batch * size / steps_per_epoch_, (batch + 1) * size / steps_per_epoch_);
}

at::Tensor Trainer::step() {
  TORCH_CHECK(!finished(), "boat::zoo::Trainer: all ", steps(), " steps are done");
  optimizer_.options().learning_rate =
      options_.optimizer.learning_rate *
      (options_.cosine_schedule ? warm_cosine(steps_done_, steps()) : 1);
  const double progress = static_cast<double>(steps_done_) / static_cast<double>(steps());
  if (steps_done_ > 0) task_->between_steps(optimizer_, steps_done_, progress);
  task_->model().train();
  optimizer_.zero_grad();
  const auto loss = task_->loss(next_batch(), progress);
  loss.backward();
  optimizer_.step();
  if (++steps_done_ == steps()) optimizer_.synchronize();
  return loss.detach();
}

StateDict Trainer::state_dict() const {
  StateDict state{{"steps_done", at::scalar_tensor(steps_done_, at::kLong)}};
  insert_part(state, "model.", boat::state_dict(task_->model()));
  insert_part(state, "optimizer.", optimizer_.state_dict());
  for (const auto& [key, generator] : generators(device_)) state[key] = generator.get_state();
  return state;
}

void Trainer::load_state_dict(const StateDict& state) {
  TORCH_CHECK_VALUE(state.contains("steps_done") && state.contains("generator.cpu"),
                    "it does not hold a trainer's state");
  const auto done = state.at("steps_done").item<std::int64_t>();
  TORCH_CHECK_VALUE(done >= 0 && done <= steps(), "it is at step ", done, ", but ", options_.epochs,
                    " epochs have only ", steps(), " steps");
  boat::load_state_dict(task_->model(), extract_part(state, "model."));
  optimizer_.load_state_dict(extract_part(state, "optimizer."));
  for (auto& [key, generator] : generators(device_)) {
    if (state.contains(key)) generator.set_state(state.at(key));  // Absent on a new kind of device.
  }
  steps_done_ = done;
  order_.reset();
}

}  // namespace boat::zoo

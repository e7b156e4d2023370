// Gives the Python tests a zoo model's answers in C++. It replaces a file's `inputs` by their
// `logits` and, if the model has classes, their `labels`.
//
//   boat_zoo_twin MODEL FILE

#include <ATen/ATen.h>

#include <boat/zoo/train/model_folder.h>
#include <boat/zoo/train/safetensors.h>

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  namespace zoo = boat::zoo;
  if (argc != 3) return 2;
  const auto model = zoo::load_model(argv[1]);
  const auto inputs = zoo::read_safetensors(argv[2]).tensors.at("inputs");
  boat::StateDict answers{{"logits", model.logits(inputs)}};
  if (model.architecture.dnf.classes > 0) answers["labels"] = at::tensor(model.predict(inputs));
  zoo::write_safetensors(argv[2], {answers});
}

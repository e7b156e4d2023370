#include <boat/zoo/train/description.h>

#include <boat/zoo/detail/format_version.h>

namespace boat::zoo {
namespace {

constexpr int kModelFormatVersion = 3;

/// Until version 3, a constraint task's model had a description of its own.
Architecture parse_network_of_version_2(const Json& description) {
  const auto& json = description.at("network");
  return {.encoder = json.at("kind") == "lenet" ? Json("classic-lenet") : json.at("kind"),
          .input_shape = json.at("input_shape"),
          .width = json.at("width"),
          .dnf = {.concepts = json.at("outputs"), .classes = std::ssize(description.at("classes"))},
          .head = Head::None,
          .annotated = true,
          .depth = json.at("depth")};
}

}  // namespace

Json describe(const Architecture& architecture) {
  const Json fields{{"encoder", architecture.encoder},
                    {"input_shape", architecture.input_shape},
                    {"width", architecture.width},
                    {"gain", architecture.gain},
                    {"concepts", architecture.dnf.concepts},
                    {"outputs", architecture.dnf.classes},
                    {"rules", architecture.dnf.rules},
                    {"method", method_name(architecture.method)},
                    {"head", head_name(architecture.head)},
                    {"binarize", architecture.binarize},
                    {"annotated", architecture.annotated},
                    {"parts", architecture.parts},
                    {"crops", architecture.crops},
                    {"dropout", architecture.dropout},
                    {"depth", architecture.depth}};
  return {{"format_version", kModelFormatVersion}, {"architecture", fields}};
}

Architecture parse_architecture(const Json& description) {
  const int version = format_version(description, kModelFormatVersion);
  if (version == 2 && description.contains("network"))
    return parse_network_of_version_2(description);
  auto json = description.at("architecture");
  if (version == 1) {
    json.update({{"head", "dnf"},
                 {"binarize", true},
                 {"annotated", false},
                 {"parts", 1},
                 {"crops", false},
                 {"dropout", 0}});
  }
  if (version < 3) json["depth"] = Architecture().depth;
  return {.encoder = json.at("encoder"),
          .input_shape = json.at("input_shape"),
          .width = json.at("width"),
          .gain = json.at("gain"),
          .dnf = {.concepts = json.at("concepts"),
                  .classes = json.at("outputs"),
                  .rules = json.at("rules")},
          .method = parse_method(json.at("method")),
          .head = parse_head(json.at("head")),
          .binarize = json.at("binarize"),
          .annotated = json.at("annotated"),
          .parts = json.at("parts"),
          .crops = json.at("crops"),
          .dropout = json.at("dropout"),
          .depth = json.at("depth")};
}

}  // namespace boat::zoo

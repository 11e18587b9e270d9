#include "policy/file/description.h"

#include "common/data/json_numbers.h"

namespace greenroom {

void WriteDescription(const PolicyDescription& description, Json& json) {
  json["graph"] = Json::array();
  json["heads"] = Json::array();
  if (description.frame_stack > 1) json["frame_stack"] = description.frame_stack;
  if (description.state_size > 0) json["state_size"] = description.state_size;
  if (description.samples) json["samples"] = true;
  for (const Node& node : description.graph) {
    json["graph"].push_back({{"op", node.op},
                             {"inputs", node.inputs},
                             {"outputs", node.outputs},
                             {"attributes", node.attributes}});
  }
  for (const Head& head : description.heads) {
    json["heads"].push_back({{"distribution", head.distribution}, {"parameters", head.parameters}});
  }
}

absl::Status ReadDescription(const Json& json, PolicyDescription& description) {
  if (json.contains("frame_stack")) {
    int64_t& depth = description.frame_stack;
    GR_ASSIGN_OR_RETURN(depth, IntegerAt(json, "frame_stack"));
    if (depth < 1 || depth > kMaxFrameStack) return Damaged("it stacks ", depth, " frames");
  }
  if (json.contains("state_size")) {
    GR_ASSIGN_OR_RETURN(description.state_size, IntegerAt(json, "state_size"));
    GR_RETURN_IF_ERROR(CheckShape({description.state_size}));
  }
  description.samples = json.value("samples", false);
  for (const Json& node : json.at("graph")) {
    description.graph.push_back(
        {node.at("op"), node.at("inputs"), node.at("outputs"), node.at("attributes")});
  }
  for (const Json& head : json.at("heads")) {
    description.heads.push_back({head.at("distribution"), head.at("parameters")});
  }
  return absl::OkStatus();
}

}  // namespace greenroom

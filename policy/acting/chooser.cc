#include "policy/acting/chooser.h"

namespace greenroom {

void ActionChooser::Bind(const PolicyDescription& description, Columns& values) {
  log_probs_ = &values.at(kLogProb);
  heads_.resize(description.heads.size());
  for (size_t i = 0; i < heads_.size(); ++i) {
    const Head& head = description.heads[i];
    const Space& space = description.spec.actions[i];
    BoundHead& bound = heads_[i];
    bound = {Registry<HeadDefinition>::Find(head.distribution), &values.at(space.name),
             Column::Of(space.counts)};
    for (const std::string& name : head.parameters) bound.parameters.push_back(&values.at(name));
    if (space.multi_discrete()) bound.parameters.push_back(&bound.counts);
  }
}

void ActionChooser::Choose() {
  const std::span<float> log_probs = log_probs_->As<float>();
  std::ranges::fill(log_probs, 0);
  const auto random = mode_ == Mode::kSample ? std::span(random_) : std::span<Random>();
  for (const BoundHead& head : heads_) {
    head.definition->act(head.parameters, random, *head.actions, log_probs);
  }
}

Columns ActionChooser::Save() const { return {{"random", SaveRandom(random_)}}; }

// A resumed run may explore in another way, and then starts afresh.
void ActionChooser::Restore(const Columns& saved) {
  if (CheckColumns(saved, SchemaOf(Save())).ok()) RestoreRandom(saved.at("random"), random_);
}

}  // namespace greenroom

#pragma once

#include <memory>

#include "envs/environment.h"

namespace greenroom {

// An environment that leaves to another whatever it does not override.
class EnvironmentWrapper : public Environment {
 public:
  explicit EnvironmentWrapper(std::unique_ptr<Environment> inner)
      : inner_(std::move(inner)), spec_(inner_->spec()) {}

  const EnvSpec& spec() const override { return spec_; }
  int64_t size() const override { return inner_->size(); }
  Coupling coupling() const override { return inner_->coupling(); }
  void Seed(int64_t index, uint64_t seed) override { inner_->Seed(index, seed); }
  absl::Status SetResetOptions(const Json& options) override {
    return inner_->SetResetOptions(options);
  }
  absl::StatusOr<Columns> Save() const override { return inner_->Save(); }
  absl::Status Restore(const Columns& state) override { return inner_->Restore(state); }
  absl::Status SaveStates(std::span<const int64_t> indices,
                          std::span<std::string> states) override {
    return inner_->SaveStates(indices, states);
  }
  absl::Status LoadStates(std::span<const int64_t> indices,
                          std::span<const std::string_view> states) override {
    return inner_->LoadStates(indices, states);
  }
  std::string WrapperStatistics() override { return inner_->WrapperStatistics(); }
  void SetWrapperStatistics(const std::string& statistics, bool frozen) override {
    inner_->SetWrapperStatistics(statistics, frozen);
  }
  void KeepGoals() override { inner_->KeepGoals(); }
  absl::StatusOr<Relabelled> Relabel(int64_t index, std::span<const Stretch> all) override {
    return inner_->Relabel(index, all);
  }
  absl::StatusOr<Frame> Render(int64_t index) override { return inner_->Render(index); }

 protected:
  const std::unique_ptr<Environment> inner_;
  EnvSpec spec_;
};

}  // namespace greenroom

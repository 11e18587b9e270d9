#include "learner/group/leader.h"

#include "absl/log/log.h"

#include "learner/encoder.h"
#include "learner/group/linked_peers.h"
#include "learner/group/share_drawer.h"
#include "learner/group/shares.h"
#include "policy/module/module.h"

namespace greenroom {
namespace {

using Note = v1::GroupNote;

constexpr double kSecondsBeforeWarning = 10;

class Leader final : public Trainer {
 public:
  Leader(Config config, GroupService& service, std::vector<std::shared_ptr<Link>> links,
         const SharedCredentials& credentials)
      : config_(std::move(config)),
        service_(service),
        peers_(0, config_.learners, std::move(links)),
        drawer_(0, config_.learners, credentials, peers_.links().front()->ended()) {}

  absl::Status Start(const Plan& plan, const Workplace& workplace, std::span<const Place> places) {
    for (int64_t rank = 1; rank < peers_.size(); ++rank) {
      GroupMessage order(Note::SEAT);
      v1::GroupSeat& seat = *order.note.mutable_seat();
      seat.set_rank(rank);
      seat.set_config_yaml(config_.ToYaml());
      seat.set_spaces_json(DumpJson(ToJson(plan.policy.spec)));
      const EncoderChoices choices = ChoicesIn(plan.policy.graph);
      seat.mutable_images()->Assign(choices.images.begin(), choices.images.end());
      seat.set_normalizer_epsilon(choices.epsilon);
      const ImageStyle style = StyleIn(plan.policy.graph).value_or(ImageStyle());
      seat.set_normalized_images(style.normalized);
      seat.set_pooled_images(style.pooled);
      if (const Node* module = FindModule(plan.policy.graph))
        seat.set_module_json(DumpJson(module->attributes));
      seat.set_device(places[rank].device);
      seat.set_threads(places[rank].threads);
      peers_.links()[rank - 1]->Send(std::move(order));
    }
    config_.device = places[0].device;
    GR_ASSIGN_OR_RETURN(own_,
                        Checked(workplace.make_trainer(config_, plan, places[0].threads, &peers_)));
    GR_RETURN_IF_ERROR(Answers().status());
    // One seed need not give the same first weights on two kinds of processor.
    GR_ASSIGN_OR_RETURN(const Columns state, own_->Save());
    return Restore(state);
  }

  std::string device() const override { return own_->device(); }

  absl::StatusOr<Learned> Learn(std::span<const Columns> parts, int64_t env_steps) override {
    GR_ASSIGN_OR_RETURN(const Columns share, SendShares(Note::LEARN, parts, env_steps));
    absl::StatusOr<Learned> learned = own_->Learn({&share, 1}, env_steps);
    if (learned.status() == BrokenOffError()) {
      service_.HangUpOnAll(absl::CancelledError("has stopped"));
      return learned;
    }
    GR_RETURN_IF_ERROR(Checked(learned.status()));
    GR_RETURN_IF_ERROR(JoinPriorities(learned->priorities));
    return learned;
  }

  absl::Status DrawShares(std::span<const Ticket> chunks, const Schema& schema) override {
    GroupMessage order(Note::DRAW);
    *order.note.mutable_draw() = MakeDraw(chunks, schema);
    peers_.SendToAll(order);
    absl::StatusOr<Columns> share = drawer_.Draw(order.note.draw());
    absl::Status outcome = share.status();
    if (!absl::IsUnavailable(outcome)) GR_RETURN_IF_ERROR(Checked(outcome));
    for (const auto& link : peers_.links()) {
      GR_ASSIGN_OR_RETURN(const GroupMessage answer, Checked(link->Receive(Note::DONE)));
      if (!answer.note.failure().empty())
        outcome.Update(absl::UnavailableError(answer.note.failure()));
    }
    if (outcome.ok()) drawn_ = *std::move(share);
    return outcome;
  }

  void BreakOffWhen(const std::function<bool()>& condition) override {
    own_->BreakOffWhen(condition);
  }

  bool overlaps() const override { return own_->overlaps(); }

  absl::Status Begin(std::span<const Columns> parts, int64_t env_steps) override {
    if (!overlaps()) return Trainer::Begin(parts, env_steps);
    GR_ASSIGN_OR_RETURN(const Columns share, SendShares(Note::BEGIN, parts, env_steps));
    return Checked(own_->Begin({&share, 1}, env_steps));
  }

  absl::StatusOr<Collected> Collect() override {
    if (!overlaps()) return Trainer::Collect();
    peers_.SendToAll(GroupMessage(Note::COLLECT));
    GR_ASSIGN_OR_RETURN(Collected collected, Checked(own_->Collect()));
    GR_RETURN_IF_ERROR(JoinPriorities(collected.learned.priorities));
    return collected;
  }

  // Without the followers, they are those of rank 0's shares.
  absl::StatusOr<MetricValues> TakeMetrics() override {
    peers_.SendToAll(GroupMessage(Note::TAKE_METRICS));
    GR_ASSIGN_OR_RETURN(MetricValues metrics, own_->TakeMetrics());
    const absl::StatusOr<std::vector<Columns>> answers = Answers();
    if (absl::IsCancelled(answers.status())) return metrics;
    GR_RETURN_IF_ERROR(answers.status());
    for (auto& [name, mean] : metrics) {
      double count = 1;
      for (const Columns& theirs : *answers) {
        if (!CheckColumns(theirs, {{name, {DType::kFloat64, {1}}}}).ok()) continue;
        mean += theirs.at(name).As<double>()[0];
        ++count;
      }
      mean /= count;
    }
    return metrics;
  }

  absl::Status Restore(const Columns& state) override {
    // A state that does not fit is refused here, before any follower has to.
    GR_ASSIGN_OR_RETURN(const Columns present, own_->Save());
    GR_RETURN_IF_ERROR(CheckColumns(state, SchemaOf(present)));
    GroupMessage order(Note::RESTORE);
    order.columns[kState] = Column::OfText(EncodeArchive(kGroupState, {}, state));
    peers_.SendToAll(std::move(order));
    GR_RETURN_IF_ERROR(Checked(own_->Restore(state)));
    return Answers().status();
  }

  void FollowChange(const Config& config) override {
    GroupMessage order(Note::FOLLOW_CHANGE);
    order.note.mutable_seat()->set_config_yaml(config.ToYaml());
    peers_.SendToAll(std::move(order));
  }

  // Every rank has the same state.
  absl::StatusOr<Columns> PolicyWeights() override { return own_->PolicyWeights(); }
  absl::StatusOr<bool> IsSound() override { return own_->IsSound(); }
  absl::StatusOr<Columns> Save() override { return own_->Save(); }

 private:
  // Any error ends the group, since the ranks may no longer be in step.
  absl::Status Checked(const absl::Status& status) {
    absl::Status cause = peers_.CauseOf(status);
    if (!cause.ok()) service_.HangUpOnAll(cause);
    return cause;
  }

  template <typename T>
  absl::StatusOr<T> Checked(absl::StatusOr<T> result) {
    GR_RETURN_IF_ERROR(Checked(result.status()));
    return result;
  }

  // Sends the followers their shares, unless they have drawn them, and returns rank 0's.
  absl::StatusOr<Columns> SendShares(Note::Kind kind, std::span<const Columns> parts,
                                     int64_t env_steps) {
    GR_RETURN_IF_ERROR(Checked(peers_.Health()));
    for (int64_t rank = 1; rank < peers_.size(); ++rank) {
      GroupMessage order(kind);
      order.note.set_env_steps(env_steps);
      if (!parts.empty()) {
        GR_ASSIGN_OR_RETURN(order.columns, ShareOf(parts, rank, peers_.size()));
      }
      peers_.links()[rank - 1]->Send(std::move(order));
    }
    if (parts.empty()) return std::exchange(drawn_, {});
    return ShareOf(parts, 0, peers_.size());
  }

  // To the last order, by rank.
  absl::StatusOr<std::vector<Columns>> Answers() {
    std::vector<Columns> answers;
    answers.reserve(peers_.links().size());
    for (const auto& link : peers_.links()) {
      GR_ASSIGN_OR_RETURN(GroupMessage answer, Checked(link->Receive(Note::DONE)));
      answers.push_back(std::move(answer.columns));
    }
    return answers;
  }

  absl::Status JoinPriorities(std::vector<float>& priorities) {
    const Schema schema = {{kPriority, {DType::kFloat32, {std::ssize(priorities)}}}};
    GR_ASSIGN_OR_RETURN(const std::vector<Columns> answers, Answers());
    for (const Columns& answer : answers) {
      GR_RETURN_IF_ERROR(Within("a follower's answer", CheckColumns(answer, schema)));
      const std::span<const float> theirs = answer.at(kPriority).As<float>();
      priorities.insert(priorities.end(), theirs.begin(), theirs.end());
    }
    return absl::OkStatus();
  }

  Config config_;  // With rank 0's device.
  GroupService& service_;
  LinkedPeers peers_;
  ShareDrawer drawer_;
  Columns drawn_;
  std::unique_ptr<Trainer> own_;
};

absl::StatusOr<std::vector<GroupService::Follower>> AwaitFollowers(int64_t learners,
                                                                   GroupService& service,
                                                                   ReportBoard& board) {
  const double start = Now();
  double next_warning = kSecondsBeforeWarning;
  const Report before = board.Latest();
  auto followers = service.Seat(learners - 1, [&](int64_t here) {
    Report report = before;
    report.waiting_for = absl::StrCat("its learners: ", here + 1, " of ", learners, " are here");
    report.bottleneck = "learner";
    report.advice = "A learner is missing: start it with 'greenroom learner --follow'.";
    if (Now() - start > next_warning) {
      LOG(WARNING) << "waiting " << next_warning << " s so far for " << report.waiting_for;
      next_warning *= 2;
    }
    board.Post(std::move(report));
  });
  board.Post(before);
  return followers;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Trainer>> LeadGroup(const Config& config, const Plan& plan,
                                                   const Workplace& workplace,
                                                   GroupService& service, ReportBoard& board) {
  GR_ASSIGN_OR_RETURN(const auto followers, AwaitFollowers(config.learners, service, board));
  std::vector<Hardware> ranks = {workplace.hardware};
  std::vector<std::shared_ptr<Link>> links;
  links.reserve(followers.size());
  for (const GroupService::Follower& follower : followers) {
    ranks.push_back(follower.hardware);
    links.push_back(follower.link);
  }
  GR_ASSIGN_OR_RETURN(const std::vector<Place> places, PlaceRanks(config, ranks));
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    LOG(INFO) << "learner " << rank << " is " << ranks[rank].Name() << "; device "
              << places[rank].device << ", threads " << places[rank].threads;
  }
  auto leader = std::make_unique<Leader>(config, service, std::move(links), workplace.credentials);
  GR_RETURN_IF_ERROR(leader->Start(plan, workplace, places));
  return leader;
}

}  // namespace greenroom

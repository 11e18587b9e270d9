#include "learner/group/follower.h"

#include <thread>

#include "absl/log/log.h"

#include "greenroom/v1/group.grpc.pb.h"
#include "learner/group/linked_peers.h"
#include "learner/group/share_drawer.h"

namespace greenroom {
namespace {

using Note = v1::GroupNote;

constexpr double kSecondsForLearnerToHear = 2;

GroupMessage Arrival(const Hardware& hardware) {
  GroupMessage message(Note::ARRIVE);
  v1::GroupHardware& has = *message.note.mutable_hardware();
  has.set_host(hardware.host);
  has.set_pid(hardware.pid);
  has.set_cores(hardware.cores);
  has.mutable_gpus()->Assign(hardware.gpus.begin(), hardware.gpus.end());
  return message;
}

GroupMessage Done(const Learned& learned) {
  return GroupMessage(Note::DONE, {{kPriority, Column::Of(learned.priorities)}});
}

absl::StatusOr<Config> ConfigOf(const v1::GroupSeat& seat) {
  GR_ASSIGN_OR_RETURN(const Setting settings, ParseYaml(seat.config_yaml(), "the run's config"));
  return Config::FromSettings({settings});
}

// A share that is lost is no fault: rank 0 gathers another batch.
absl::StatusOr<Columns> DrawShare(const GroupMessage& order, ShareDrawer& drawer, Link& link) {
  absl::StatusOr<Columns> share = drawer.Draw(order.note.draw());
  if (!absl::IsUnavailable(share.status())) GR_RETURN_IF_ERROR(share.status());
  GroupMessage answer(Note::DONE);
  answer.note.set_failure(share.status().message());
  link.Send(std::move(answer));
  return std::move(share).value_or(Columns());
}

absl::Status Execute(const GroupMessage& order, Config& config, Trainer& trainer, Link& link) {
  const std::span<const Columns> share(&order.columns, 1);
  switch (order.note.kind()) {
    case Note::LEARN: {
      GR_ASSIGN_OR_RETURN(const Learned learned, trainer.Learn(share, order.note.env_steps()));
      link.Send(Done(learned));
      return absl::OkStatus();
    }
    case Note::BEGIN:
      return trainer.Begin(share, order.note.env_steps());
    case Note::COLLECT: {
      GR_ASSIGN_OR_RETURN(const Collected collected, trainer.Collect());
      link.Send(Done(collected.learned));
      return absl::OkStatus();
    }
    case Note::RESTORE: {
      if (!order.columns.contains(kState)) return Failed("rank 0 sent no state to restore");
      GR_ASSIGN_OR_RETURN(const Archive state,
                          DecodeArchive(kGroupState, order.columns.at(kState).bytes()));
      GR_RETURN_IF_ERROR(trainer.Restore(state.columns));
      link.Send(GroupMessage(Note::DONE));
      return absl::OkStatus();
    }
    case Note::TAKE_METRICS: {
      GR_ASSIGN_OR_RETURN(const MetricValues metrics, trainer.TakeMetrics());
      GroupMessage answer(Note::DONE);
      for (const auto& [name, mean] : metrics) answer.columns[name] = Column::Of(std::array{mean});
      link.Send(std::move(answer));
      return absl::OkStatus();
    }
    case Note::FOLLOW_CHANGE: {
      GR_ASSIGN_OR_RETURN(const Config changed, ConfigOf(order.note.seat()));
      const Json changes = changed.ChangesFrom(config);
      for (const auto& [key, value] : changes.items()) {
        if (config.IsLive(key)) config.TakeLive(key, changed);
      }
      return absl::OkStatus();
    }
    default:
      return Failed("the learners are out of step: ", Note::Kind_Name(order.note.kind()),
                    " is not an order");
  }
}

absl::Status Train(Config& config, const v1::GroupSeat& seat, const Workplace& workplace,
                   LinkedPeers& peers) {
  GR_ASSIGN_OR_RETURN(const EnvSpec spec, ParseEnvSpec(seat.spaces_json()));
  Config shaping = config;
  shaping.network.images.stored = {{seat.images().begin(), seat.images().end()},
                                   seat.normalizer_epsilon()};
  shaping.network.images.style = {seat.normalized_images(), seat.pooled_images()};
  if (!seat.module_json().empty()) {
    GR_RETURN_IF_ERROR(ReadJson(seat.module_json(), [&](const Json& attributes) {
      shaping.network.images.module = std::make_shared<const CapturedModule>(attributes);
      return absl::OkStatus();
    }));
  }
  GR_ASSIGN_OR_RETURN(const Plan plan, config.algorithm->MakePlan(shaping, spec));
  GR_ASSIGN_OR_RETURN(const auto trainer,
                      workplace.make_trainer(config, plan, seat.threads(), &peers));
  LOG(INFO) << "is learner " << peers.rank() << " of " << peers.size() << ", on "
            << trainer->device();
  Link& link = *peers.links().front();
  link.Send(GroupMessage(Note::DONE));
  ShareDrawer drawer(peers.rank(), peers.size(), workplace.credentials, link.ended());
  Columns drawn;
  while (true) {
    GR_ASSIGN_OR_RETURN(GroupMessage order, link.Receive());
    if (order.note.kind() == Note::DRAW) {
      GR_ASSIGN_OR_RETURN(drawn, DrawShare(order, drawer, link));
      continue;
    }
    if (order.columns.empty()) order.columns = std::exchange(drawn, {});
    GR_RETURN_IF_ERROR(Execute(order, config, *trainer, link));
  }
}

// Never succeeds: the link's end is kCancelled.
absl::Status TakeSeat(const std::shared_ptr<Link>& link, const Workplace& workplace) {
  GR_ASSIGN_OR_RETURN(const GroupMessage order, link->Receive(Note::SEAT));
  const v1::GroupSeat& seat = order.note.seat();
  GR_ASSIGN_OR_RETURN(Config config, ConfigOf(seat));
  config.device = seat.device();
  LinkedPeers peers(seat.rank(), config.learners, {link});
  return peers.CauseOf(Train(config, seat, workplace, peers));
}

}  // namespace

absl::Status FollowGroup(const std::shared_ptr<grpc::Channel>& channel, const Workplace& workplace,
                         const std::stop_token& stop, const std::stop_token& abandon) {
  const auto link = std::make_shared<Link>();
  const auto hang_up = [&] { link->Close(absl::CancelledError("has gone")); };
  link->Send(Arrival(workplace.hardware));
  const std::stop_callback on_stop(stop, [&] { link->Send(GroupMessage(Note::LEAVE)); });
  const std::stop_callback on_abandon(abandon, hang_up);
  const std::jthread serving([&] {
    grpc::ClientContext context;
    const auto stub = v1::Group::NewStub(channel);
    const auto stream = stub->Follow(&context);
    link->Serve(Link::Stream::Of(*stream, context), stop);
    stream->Finish();
  });

  absl::Status end = TakeSeat(link, workplace);
  if (!absl::IsCancelled(end)) {
    GroupMessage report(Note::FAIL);
    report.note.set_failure(
        absl::StrCat("a follower (", workplace.hardware.Name(), "): ", end.message()));
    link->Send(std::move(report));
    Sleep(kSecondsForLearnerToHear, link->ended());
  }
  hang_up();
  return end;
}

absl::Status RunFollower(const MemberFlags& member, const ListenFlags& listen,
                         const Workplace& workplace, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const auto server,
                      RoleServer::Start("follower", listen, nullptr, [](MetricSink&) {}));
  const auto work = [&](Connection& connection, const v1::Welcome& /*welcome*/) {
    v1::MemberMessage ready;
    ready.mutable_ready();
    connection.Send(ready);
    std::stop_source dropped;
    const std::jthread listener([&] {
      for (v1::LearnerMessage message; connection.Read(message);) {
      }
      // A stop ends the membership at once, and the work only when rank 0 can spare it.
      if (!stop.stop_requested()) dropped.request_stop();
    });
    absl::Status end = FollowGroup(connection.channel(), workplace, stop, dropped.get_token());
    LOG_IF(INFO, absl::IsCancelled(end)) << "the group has ended: rank 0 " << end.message();
    // It may be about to say that the run has finished.
    Sleep(kSecondsForLearnerToHear, connection.ended());
    connection.End();
    return end;
  };
  return RunMember(member, server->process(), stop, work);
}

}  // namespace greenroom

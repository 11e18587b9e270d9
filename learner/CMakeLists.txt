# Configs, plans and the loop: neither LibTorch nor gRPC.
greenroom_library(greenroom_learning SELF_REGISTERING PCH base
  SOURCES config.cc config_keys.cc encoder.cc encoder_options.cc network_builder.cc preset.cc
          route.cc run_plan.cc sizing.cc stages.cc
          algorithms/actor_critic_plan.cc algorithms/off_policy_plan.cc algorithms/a3c/plan.cc
          algorithms/bc/plan.cc algorithms/d4pg/plan.cc algorithms/dqn/plan.cc
          algorithms/impala/plan.cc algorithms/iql/plan.cc
          algorithms/ppo/plan.cc algorithms/ppo/search_plan.cc algorithms/pqn/plan.cc
          algorithms/r2d2/plan.cc algorithms/sac/plan.cc algorithms/td3/plan.cc
          cuda/device.cc
          data/blend.cc data/cutter.cc data/demonstrations.cc
          games/joint_trainer.cc games/options.cc games/pool.cc
          group/hardware.cc group/placement.cc group/shares.cc
          inference/batcher.cc
          loop/average.cc loop/curriculum.cc loop/grant_book.cc loop/learner.cc loop/progress.cc
          module/capture.cc
          report/learning_advisor.cc report/return_trend.cc
          report/advice.cc report/event_file.cc report/report.cc report/reporter.cc report/warn.cc
          routes/dataset.cc routes/queue.cc routes/table.cc
          store/changes.cc store/checkpoints.cc store/migration.cc store/units.cc store/warm_start.cc
  PUBLIC greenroom_envs greenroom_policy greenroom_tables
  PRIVATE greenroom_event_proto absl::crc32c ${CMAKE_DL_LIBS})

# The learner's side of the network: gRPC, and no LibTorch.
greenroom_library(greenroom_learner_role PCH grpc
  SOURCES group/follower.cc group/group_service.cc group/leader.cc group/link.cc
          group/linked_peers.cc group/share_drawer.cc
          inference/service.cc
          server/admission.cc server/courier.cc server/member_streams.cc server/outbox.cc
          server/remote_cluster.cc
          server/role.cc server/service.cc
  PUBLIC greenroom_learning greenroom_replay)

# The arithmetic: LibTorch, and no gRPC.
greenroom_library(greenroom_torch SELF_REGISTERING PCH torch
  SOURCES algorithms/actor_critic.cc algorithms/feature_maker.cc algorithms/memory.cc
          algorithms/off_policy.cc algorithms/on_policy.cc algorithms/pipeline.cc algorithms/support.cc
          algorithms/torch_trainer.cc algorithms/unit.cc algorithms/update.cc
          algorithms/a3c/update.cc algorithms/bc/update.cc algorithms/d4pg/update.cc
          algorithms/dqn/update.cc algorithms/impala/update.cc algorithms/iql/update.cc
          algorithms/ppo/search_update.cc algorithms/ppo/update.cc
          algorithms/pqn/update.cc algorithms/r2d2/update.cc algorithms/sac/update.cc algorithms/td3/update.cc
          inference/torch_engine.cc
          losses/a3c_loss.cc losses/critics.cc losses/distribution.cc losses/distributional.cc
          losses/impala_loss.cc losses/ppo_loss.cc losses/returns.cc losses/search_loss.cc
          losses/sequence_loss.cc
          module/arguments.cc module/batch_norms.cc module/op.cc module/program.cc
          nn/adam.cc nn/collective.cc nn/dead_units.cc nn/image_ops.cc nn/network.cc nn/ops.cc
          nn/parameters.cc nn/running_moments.cc nn/step_runner.cc nn/tally.cc nn/tensors.cc
          nn/fused/attention.cc nn/fused/backward.cc nn/fused/convolution.cc nn/fused/freed_memory.cc
          nn/fused/layer_norm.cc nn/fused/lstm.cc nn/fused/mlp.cc nn/fused/mlp_finder.cc
          nn/fused/node.cc nn/fused/partner.cc nn/fused/shared_rows.cc nn/fused/tape.cc
          nn/fused/threads.cc
  PUBLIC greenroom_learning greenroom_torch_private greenroom_update_kernels)

greenroom_library(greenroom_torch_private PCH torch
  SOURCES nn/fused/torch_private.cc)

add_subdirectory(kernels)
add_subdirectory(cuda)

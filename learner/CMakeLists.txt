# Configs, plans and the loop: neither LibTorch nor gRPC.
greenroom_library(greenroom_learning SELF_REGISTERING PCH base
  SOURCES advice.cc checkpoints.cc config.cc encoder.cc encoder_options.cc event_file.cc feed.cc
          grant_book.cc learner.cc network_builder.cc progress.cc report.cc reporter.cc sizing.cc units.cc warm_start.cc
          cuda/device.cc group/hardware.cc group/placement.cc group/shares.cc
          nn/warn.cc
          algorithms/actor_critic_plan.cc algorithms/off_policy_plan.cc
          algorithms/d4pg/plan.cc algorithms/dqn/plan.cc algorithms/impala/plan.cc
          algorithms/ppo/plan.cc algorithms/sac/plan.cc algorithms/td3/plan.cc
          algorithms/a3c/plan.cc algorithms/r2d2/plan.cc algorithms/ppo/search_plan.cc
          inference/batcher.cc
  PUBLIC greenroom_envs greenroom_policy greenroom_tables
  PRIVATE absl::crc32c ${CMAKE_DL_LIBS})

# The learner's side of the network: gRPC, and no LibTorch.
greenroom_library(greenroom_learner_role PCH grpc
  SOURCES group/follower.cc group/leader.cc group/link.cc group/lobby.cc group/star.cc
          inference/service.cc
          outbox.cc remote_cluster.cc role.cc service.cc switchboard.cc targets.cc
  PUBLIC greenroom_learning greenroom_replay)

# The arithmetic: LibTorch, and no gRPC.
greenroom_library(greenroom_torch SELF_REGISTERING PCH torch
  SOURCES nn/adam.cc nn/backward.cc nn/fused_mlp.cc nn/fused_node.cc nn/image_ops.cc nn/network.cc nn/ops.cc
          nn/collective.cc nn/freed_memory.cc nn/mlp_finder.cc nn/parameters.cc nn/running_moments.cc nn/step_runner.cc nn/tally.cc
          nn/tensors.cc algorithms/pipeline.cc losses/critics.cc
          losses/distribution.cc losses/distributional.cc losses/impala_loss.cc losses/ppo_loss.cc
          losses/a3c_loss.cc losses/returns.cc losses/sequence_loss.cc
          algorithms/actor_critic.cc algorithms/feature_maker.cc algorithms/off_policy.cc
          algorithms/support.cc algorithms/torch_trainer.cc algorithms/unit.cc algorithms/update.cc
          algorithms/d4pg/update.cc algorithms/dqn/update.cc algorithms/impala/update.cc
          algorithms/ppo/update.cc algorithms/sac/update.cc algorithms/td3/update.cc
          algorithms/a3c/update.cc algorithms/memory.cc algorithms/r2d2/update.cc
          algorithms/ppo/search_update.cc losses/search_loss.cc
          inference/torch_engine.cc
  PUBLIC greenroom_learning greenroom_torch_private greenroom_update_kernels)

greenroom_library(greenroom_torch_private PCH torch
  SOURCES nn/torch_private.cc)

add_subdirectory(kernels)
add_subdirectory(cuda)

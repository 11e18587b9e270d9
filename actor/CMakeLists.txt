greenroom_library(greenroom_acting PCH base
  SOURCES actor.cc chunk_maker.cc evaluate.cc inbox.cc lockstep_adapter.cc python_runtime.cc
          chunks/extension.cc chunks/hindsight.cc chunks/item_layout.cc chunks/priorities.cc
          chunks/rollout_layout.cc
          games/cutting.cc games/game_actor.cc games/games.cc games/matches.cc games/players.cc
          games/tape.cc
          search/expander.cc search/searcher.cc search/tree.cc
  PUBLIC greenroom_envs greenroom_policy)

greenroom_library(greenroom_actor_role PCH grpc
  SOURCES chunk_sender.cc inference_client.cc policy_fetcher.cc role.cc
  PUBLIC greenroom_acting greenroom_replay)

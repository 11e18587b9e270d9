# promtool test rules alerts_test.yml
#
# Only the run named `bad` may ever fire. A check without exp_alerts expects silence.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a learner that is gone, but not one that finished or soon came back
    interval: 1m
    input_series:
      - {series: 'up{job="greenroom", run="bad", role="learner"}', values: 1x5 0x70}
      - {series: 'greenroom_finished{run="bad"}', values: 0x5 stale}
      - {series: 'up{job="greenroom", run="good", role="learner"}', values: 1x7 0 1x70}
      - {series: 'up{job="greenroom", run="good", role="actor"}', values: 0x80}
      - {series: 'greenroom_finished{run="good"}', values: 0x7 stale 0x70}
      - {series: 'up{job="greenroom", run="done", role="learner"}', values: 1x5 0x70}
      - {series: 'greenroom_finished{run="done"}', values: 0x4 1 stale}
    alert_rule_test:
      - {eval_time: 7m, alertname: GreenroomLearnerGone}
      - eval_time: 8m
        alertname: GreenroomLearnerGone
        exp_alerts:
          - exp_labels: {run: bad, severity: critical}
            exp_annotations:
              summary: "bad: the learner does not answer, and was not seen to finish."
      - {eval_time: 70m, alertname: GreenroomLearnerGone}

  - name: a stall
    interval: 1m
    input_series:
      - {series: 'greenroom_env_steps_total{run="bad"}', values: 0+100x5 500x20}
      - {series: 'greenroom_env_steps_total{run="good"}', values: 0+1x25}
      - {series: 'greenroom_env_steps_total{run="done"}', values: 500x25}
      - {series: 'greenroom_env_steps_total{run="offline"}', values: 0x25}
      - {series: 'greenroom_learner_updates_total{run="bad"}', values: 0+10x5 50x20}
      - {series: 'greenroom_learner_updates_total{run="offline"}', values: 0+10x25}
      - {series: 'greenroom_finished{run="offline"}', values: 0x25}
      - {series: 'greenroom_finished{run="bad"}', values: 0x25}
      - {series: 'greenroom_finished{run="good"}', values: 0x25}
      - {series: 'greenroom_finished{run="done"}', values: 1x25}
    alert_rule_test:
      - {eval_time: 12m, alertname: GreenroomStalled}
      - eval_time: 16m
        alertname: GreenroomStalled
        exp_alerts:
          - exp_labels: {run: bad, severity: critical}
            exp_annotations:
              summary: "bad takes no steps. `greenroom status` says what it waits for."

  - name: no actors
    interval: 1m
    input_series:
      - {series: 'greenroom_actors{run="bad"}', values: 0x10}
      - {series: 'greenroom_actors{run="good"}', values: 0x3 1x7}
      - {series: 'greenroom_actors{run="done"}', values: 0x10}
      - {series: 'greenroom_actors{run="offline"}', values: 0x10}
      - {series: 'greenroom_replay_shards_wanted{run="bad"}', values: 1x10}
      - {series: 'greenroom_replay_shards_wanted{run="offline"}', values: 0x10}
      - {series: 'greenroom_finished{run="offline"}', values: 0x10}
      - {series: 'greenroom_finished{run="bad"}', values: 0x10}
      - {series: 'greenroom_finished{run="good"}', values: 0x10}
      - {series: 'greenroom_finished{run="done"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: GreenroomNoActors}
      - eval_time: 5m
        alertname: GreenroomNoActors
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad has no actors."

  - name: a missing shard
    interval: 1m
    input_series:
      - {series: 'greenroom_replay_shards{run="bad"}', values: 4 3x5}
      - {series: 'greenroom_replay_shards_wanted{run="bad"}', values: 4x6}
      - {series: 'greenroom_replay_shards{run="good"}', values: 4 3 4x4}
      - {series: 'greenroom_replay_shards_wanted{run="good"}', values: 4x6}
      - {series: 'greenroom_replay_shards{run="done"}', values: 0x6}
      - {series: 'greenroom_replay_shards_wanted{run="done"}', values: 4x6}
      - {series: 'greenroom_finished{run="bad"}', values: 0x6}
      - {series: 'greenroom_finished{run="good"}', values: 0x6}
      - {series: 'greenroom_finished{run="done"}', values: 1x6}
    alert_rule_test:
      - {eval_time: 2m, alertname: GreenroomReplayShardMissing}
      - eval_time: 3m
        alertname: GreenroomReplayShardMissing
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad lacks 1 of its replay shards."

  - name: restarts, also at a new address
    interval: 1m
    input_series:
      - {series: 'greenroom_learner_restarts_total{run="bad", instance="a"}', values: 0x4 1x4 stale}
      - {series: 'greenroom_learner_restarts_total{run="bad", instance="b"}', values: _x10 2x4 3x40}
      - {series: 'greenroom_learner_restarts_total{run="good"}', values: 7x10 8x45}
    alert_rule_test:
      - {eval_time: 14m, alertname: GreenroomLearnerRestarting}
      - eval_time: 15m
        alertname: GreenroomLearnerRestarting
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad: the learner restarted 3 times in 30 minutes."
      - {eval_time: 50m, alertname: GreenroomLearnerRestarting}

  - name: losses, which a large cluster may have more of
    interval: 1m
    input_series:
      - {series: 'greenroom_member_losses_total{run="bad", member="actor"}', values: 0+1x15}
      - {series: 'greenroom_actors{run="bad"}', values: 8x15}
      - {series: 'greenroom_member_losses_total{run="good", member="actor"}', values: 0+1x15}
      - {series: 'greenroom_actors{run="good"}', values: 1000x15}
    alert_rule_test:
      - {eval_time: 2m, alertname: GreenroomLosingProcesses}
      - eval_time: 15m
        alertname: GreenroomLosingProcesses
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad: processes keep dying. Their logs say why."

  - name: failures to save
    interval: 1m
    input_series:
      - {series: 'greenroom_checkpoint_failures_total{run="bad"}', values: 0x4 1x30}
      - {series: 'greenroom_checkpoint_failures_total{run="good"}', values: 2x35}
      - {series: 'greenroom_replay_snapshot_failures_total{run="bad"}', values: 0x4 1x30}
      - {series: 'greenroom_replay_snapshot_failures_total{run="good"}', values: 2x35}
    alert_rule_test:
      - eval_time: 5m
        alertname: GreenroomCheckpointsFailing
        exp_alerts:
          - exp_labels: {run: bad, severity: critical}
            exp_annotations:
              summary: "bad could not save a checkpoint. Its disk may be full."
      - {eval_time: 25m, alertname: GreenroomCheckpointsFailing}
      - eval_time: 5m
        alertname: GreenroomSnapshotsFailing
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad could not save a snapshot of replay. Its disk may be full."
      - {eval_time: 25m, alertname: GreenroomSnapshotsFailing}

  - name: an old checkpoint
    interval: 1m
    input_series:
      - {series: 'greenroom_checkpoint_age_seconds{run="bad"}', values: 0+60x65}
      - {series: 'greenroom_checkpoint_age_seconds{run="good"}', values: 30x65}
      - {series: 'greenroom_checkpoint_age_seconds{run="done"}', values: 0+60x65}
      - {series: 'greenroom_finished{run="bad"}', values: 0x65}
      - {series: 'greenroom_finished{run="good"}', values: 0x65}
      - {series: 'greenroom_finished{run="done"}', values: 1x65}
    alert_rule_test:
      - {eval_time: 60m, alertname: GreenroomCheckpointOld}
      - eval_time: 61m
        alertname: GreenroomCheckpointOld
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad has saved no checkpoint for over an hour."

  - name: discarded steps, but not counts that go back to a checkpoint
    interval: 1m
    input_series:
      - {series: 'greenroom_env_steps_total{run="bad"}', values: 0+600x20}
      - {series: 'greenroom_discarded_steps_total{run="bad"}', values: 0+150x20}
      - {series: 'greenroom_env_steps_total{run="good"}', values: 90000+600x8 90000+600x12}
      - {series: 'greenroom_discarded_steps_total{run="good"}', values: 50000+30x8 50000+30x12}
    alert_rule_test:
      - {eval_time: 10m, alertname: GreenroomDiscardingSteps}
      - eval_time: 12m
        alertname: GreenroomDiscardingSteps
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad discards 25% of its steps."

  - name: a simulator that fails often
    interval: 1m
    input_series:
      - {series: 'greenroom_episodes_total{run="bad"}', values: 0+100x20}
      - {series: 'greenroom_actor_interrupted_episodes_total{run="bad", instance="a"}', values: 0+4x20}
      - {series: 'greenroom_actor_interrupted_episodes_total{run="bad", instance="b"}', values: 0+4x20}
      - {series: 'greenroom_episodes_total{run="good"}', values: 0+100x20}
      - {series: 'greenroom_actor_interrupted_episodes_total{run="good"}', values: 0+4x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: GreenroomSimulatorFailing}
      - eval_time: 20m
        alertname: GreenroomSimulatorFailing
        exp_alerts:
          - exp_labels: {run: bad, severity: warning}
            exp_annotations:
              summary: "bad: the simulator's crashes or timeouts cut many episodes short."

  - name: a leak, but not a small process, a steady one or replay
    interval: 1m
    input_series:
      - {series: 'greenroom_resident_bytes{run="bad", role="learner"}', values: 1e9+2e7x80}
      - {series: 'greenroom_resident_bytes{run="good", role="learner"}', values: 8e9+1e6x80}
      - {series: 'greenroom_resident_bytes{run="good", role="actor"}', values: 1e7+1e6x80}
      - {series: 'greenroom_resident_bytes{run="good", role="replay"}', values: 1e9+1e8x80}
    alert_rule_test:
      - {eval_time: 70m, alertname: GreenroomMemoryGrowing}
      - eval_time: 75m
        alertname: GreenroomMemoryGrowing
        exp_alerts:
          - exp_labels: {run: bad, role: learner, severity: warning}
            exp_annotations:
              summary: "bad: the learner's memory grew by half in an hour."

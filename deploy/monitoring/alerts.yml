# After a crash, the counts of steps and episodes go back to the checkpoint's. rate() would read that
# as a leap from 0, so these rules use deriv() on them.
groups:
  - name: greenroom
    rules:
      # Prometheus keeps a learner's last list of targets for ever, so this gives up after an hour.
      - alert: GreenroomLearnerGone
        expr: >-
          max by (run) (up{job="greenroom", role="learner"}) == 0
          and max by (run) (last_over_time(greenroom_finished[1h])) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.run }}: the learner does not answer, and was not seen to finish."

      - alert: GreenroomStalled
        expr: >-
          max by (run) (changes(greenroom_env_steps_total[5m])) == 0
          and max by (run) (greenroom_finished) == 0
          unless max by (run) (changes(greenroom_learner_updates_total[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.run }} takes no steps. `greenroom status` says what it waits for."

      # A run that learns from a dataset wants no shards, and no actors.
      - alert: GreenroomNoActors
        expr: >-
          max by (run) (greenroom_actors) == 0 and max by (run) (greenroom_finished) == 0
          unless max by (run) (greenroom_replay_shards_wanted) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }} has no actors."

      - alert: GreenroomReplayShardMissing
        expr: >-
          max by (run) (greenroom_replay_shards_wanted - greenroom_replay_shards) > 0
          and max by (run) (greenroom_finished) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }} lacks {{ $value }} of its replay shards."

      # A learner that restarts may come back at another address, and so as another series.
      - alert: GreenroomLearnerRestarting
        expr: >-
          max by (run) (max_over_time(greenroom_learner_restarts_total[30m]))
          - min by (run) (min_over_time(greenroom_learner_restarts_total[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }}: the learner restarted {{ $value }} times in 30 minutes."

      # A large cluster loses a few machines in the ordinary way.
      - alert: GreenroomLosingProcesses
        expr: >-
          sum by (run) (increase(greenroom_member_losses_total[15m]))
          > 3 + max by (run) (greenroom_actors) / 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }}: processes keep dying. Their logs say why."

      - alert: GreenroomCheckpointsFailing
        expr: sum by (run) (increase(greenroom_checkpoint_failures_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.run }} could not save a checkpoint. Its disk may be full."

      - alert: GreenroomCheckpointOld
        expr: >-
          max by (run) (greenroom_checkpoint_age_seconds) > 3600
          and max by (run) (greenroom_finished) == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }} has saved no checkpoint for over an hour."

      - alert: GreenroomSnapshotsFailing
        expr: sum by (run) (increase(greenroom_replay_snapshot_failures_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }} could not save a snapshot of replay. Its disk may be full."

      - alert: GreenroomDiscardingSteps
        expr: >-
          sum by (run) (deriv(greenroom_discarded_steps_total[5m]))
          / (sum by (run) (deriv(greenroom_env_steps_total[5m])) > 0) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }} discards {{ $value | humanizePercentage }} of its steps."

      - alert: GreenroomSimulatorFailing
        expr: >-
          sum by (run) (rate(greenroom_actor_interrupted_episodes_total[15m]))
          > clamp_min(sum by (run) (deriv(greenroom_episodes_total[15m])), 0) / 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }}: the simulator's crashes or timeouts cut many episodes short."

      # Replay grows until it is full, as it should.
      - alert: GreenroomMemoryGrowing
        expr: >-
          count by (run, role) (
            greenroom_resident_bytes{role!="replay"} > 1e9
            and greenroom_resident_bytes > 1.5 * greenroom_resident_bytes offset 1h
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.run }}: the {{ $labels.role }}'s memory grew by half in an hour."

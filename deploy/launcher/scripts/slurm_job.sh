#!/usr/bin/env bash
# slurm_job.sh FOLDER is a run's batch script. The learner runs here, in the job's first component,
# with any role that it hosts. Each other component runs one step.
set -u

folder=$1
declare run_dir further_name
declare -a hosted steps step_tasks step_cpus
# shellcheck source=/dev/null
source "$folder/settings.sh" || {
  echo "error: $(uname -n) cannot see $folder; run deploy/cluster from a folder that nodes share"
  exit 1
}

say() { echo "job $SLURM_JOB_ID: $(date '+%F %T') $*"; }
is_alive() { kill -0 "$1" 2>/dev/null; }
wait_for_all() { while [[ -n $(jobs -pr) ]]; do wait; done; }

# Slurm sends SIGTERM when it cancels, requeues or pre-empts, and SIGUSR1 before the time limit.
signal=''
trap 'signal=TERM' TERM
trap 'signal=USR1' USR1

say "starting on $(uname -n), after ${SLURM_RESTART_COUNT:-0} requeues"
bash "$folder/slurm_task.sh" "$folder" learner &
learner=$!
here=("$learner") ids=() names=()
for role in "${hosted[@]}"; do
  SLURM_PROCID=0 bash "$folder/slurm_task.sh" "$folder" "$role" &
  here+=($!) ids+=($!) names+=("$role")
done
# These are the first component's, and srun would apply them to the others.
unset SLURM_MEM_PER_CPU SLURM_MEM_PER_GPU SLURM_MEM_PER_NODE
unset SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_NTASKS_PER_NODE
for i in "${!steps[@]}"; do
  # A run can lose an actor, but not a shard or a follower.
  needs_all=1
  [[ ${steps[i]} != actor ]] || needs_all=0
  srun --het-group=$((i + 1)) --ntasks="${step_tasks[i]}" --cpus-per-task="${step_cpus[i]}" \
    --kill-on-bad-exit=$needs_all --wait=0 --mpi=none --export=ALL \
    bash "$folder/slurm_task.sh" "$folder" "${steps[i]}" &
  ids+=($!) names+=("${steps[i]}")
done

failed=''
while [[ -z $signal && -z $failed ]] && is_alive "$learner"; do
  for i in "${!ids[@]}"; do
    is_alive "${ids[i]}" && continue
    wait "${ids[i]}" || failed=${names[i]}
    unset 'ids[i]'
  done
  sleep 0.5
done

kill -TERM "${here[@]}" 2>/dev/null
case $signal in
  TERM)
    say "told to end; saving"
    wait_for_all
    exit 0
    ;;
  USR1)
    say "near the time limit; saving, to go on in a requeued job"
    scancel --signal=TERM "$SLURM_JOB_ID"
    wait_for_all
    [[ -e $run_dir/finished ]] || exec scontrol requeue "$SLURM_JOB_ID"
    ;;
esac

wait "$learner" || failed=learner
scancel --user="$UID" --name="$further_name"
if [[ $(cat "$run_dir/finished" 2>/dev/null) == error ]]; then
  failed=learner
elif [[ -e $run_dir/finished ]]; then
  wait_for_all
  failed=''
fi
[[ -z $failed ]] || {
  say "error: the $failed failed; see its log in $run_dir/logs"
  exit 1
}
say "ended"

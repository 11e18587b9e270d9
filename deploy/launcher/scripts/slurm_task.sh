#!/usr/bin/env bash
# slurm_task.sh FOLDER ROLE keeps one process of a run going. The role `further` is an actor in a
# job of its own.
set -u

folder=$1 role=$2
declare run_dir job_name interface first_actors learners_per_node
# shellcheck source=/dev/null
source "$folder/settings.sh" || exit 1

# An evaluator that shares the actors' step is its last task.
[[ $role != actor ]] || ((SLURM_PROCID < first_actors)) || role=evaluator
name=$role script=$role
case $role in
  follower) name=follower-$((learners_per_node + SLURM_PROCID)) ;;
  follower-*) script=follower ;;
  replay) name=replay-$SLURM_PROCID script=$name ;;
  actor) name=actor-$SLURM_PROCID ;;
  further) name=actor-$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID script=actor ;;
esac
log=$run_dir/logs/$name.log

command=(bash "$folder/keep.sh" "$folder/bin/greenroom" "$log" bash "$folder/roles/$script.sh")
if [[ -n $interface ]]; then
  read -r _ _ _ address _ < <(PATH=$PATH:/usr/sbin:/sbin ip -o -4 address show dev "$interface")
  [[ -n ${address:-} ]] || {
    echo "error: deploy.slurm.interface: $(uname -n) has no IPv4 address on $interface" >>"$log"
    exit 2
  }
  command+=(--advertise "${address%/*}")
fi
[[ $script == actor ]] || exec "${command[@]}"

keeper='' signal=''
trap 'signal=TERM' TERM
trap 'signal=USR1' USR1

stand_down() {
  [[ -n $keeper ]] || return 0
  kill -TERM "$keeper" 2>/dev/null
  while kill -0 "$keeper" 2>/dev/null; do wait "$keeper"; done
  keeper=''
}

# `scale` writes the number. A shared disk may fail to show the file while it is replaced.
wanted=0
is_wanted() {
  [[ $role == actor ]] || return 0
  { read -r wanted <"$folder/actors"; } 2>/dev/null
  ((SLURM_PROCID < wanted))
}

# The run's job cannot tell being cancelled from being requeued, so further jobs look for
# themselves. To spare the controller, they seldom ask while a learner has its address posted.
asked=$SECONDS
is_orphan() {
  local pause=15 found
  [[ ! -e $run_dir/address ]] || pause=300
  [[ $role == further ]] && ((SECONDS - asked >= pause)) || return 1
  asked=$SECONDS
  found=$(squeue --noheader --all --user="$UID" --name="$job_name" --format=%i) && [[ -z $found ]]
}

while [[ -z $signal && ! -e $run_dir/finished ]] && ! is_orphan; do
  if ! is_wanted; then
    stand_down
  elif [[ -z $keeper ]]; then
    "${command[@]}" &
    keeper=$!
  elif ! kill -0 "$keeper" 2>/dev/null; then
    wait "$keeper"
    exit
  fi
  sleep 1 &
  wait $!
done
stand_down
# One job of an array has the id that stands for them all.
[[ $signal != USR1 ]] || exec scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"

# One config for every target: deploy/cluster up configs/deploy/cartpole.yaml deploy.target=slurm
# Put your own hosts, partitions and image in first. As it stands, it runs on this machine.
env: cartpole
algorithm: impala
actors: 4
impala:
  learning_rate: {start: 1e-3, end: 0}
stop:
  steps: 20_000_000

deploy:
  target: local
  hosts:
    - {host: big.example.org, roles: [learner, replay]}
    - {host: one.example.org, actors: 8}
    - {host: me@two.example.org, actors: 16}
  slurm:
    time: "4:00:00"
    learner: {cpus: 2, memory: 4G}
    replay: {memory: 2G}
    actor: {memory: 512M}
  kubernetes:
    image: example.org/me/greenroom:1
    learner: {cpus: 2, memory: 4G, storage: 5G}
    replay: {memory: 2G, storage: 5G}
    actor: {cpus: 1, memory: 512M}
  compose:
    learner: {cpus: 2}

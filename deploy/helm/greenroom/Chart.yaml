apiVersion: v2
name: greenroom
description: One Greenroom run, with its learner, replay shards and actors
type: application
version: 0.2.0
kubeVersion: ">=1.25.0-0"
